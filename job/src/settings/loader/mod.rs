//! Builds [`Settings`] from Hadoop's XML files and from `-D` options, in layers.

mod error;
mod property;
mod xml;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use roxmltree::Node;

pub use error::{FileError, FileProblem, Warning};
use property::Property;
use xml::XmlFile;

use super::{Settings, Source, names};

const MAX_FILES: usize = 1000;
const MAX_NESTING: usize = 100;

/// Layers files and definitions, each over the last, and notes what the user may not have meant.
///
/// The loader does no I/O itself: it asks `read` for each file, included ones too.
///
/// ```
/// use sprag_job::settings::{Loader, keys};
///
/// let xml = "<configuration>
///     <property><name>mapreduce.job.reduces</name><value>3</value></property>
/// </configuration>";
/// let mut loader = Loader::new(|_path| Ok(xml.into())); // or |path| std::fs::read(path)
/// loader.load("job.xml".as_ref())?;
/// let (settings, warnings) = loader.finish();
///
/// assert_eq!(settings.get(&keys::REDUCES)?, 3);
/// assert_eq!(settings.source("mapreduce.job.reduces").to_string(), "job.xml:2");
/// assert!(warnings.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Loader<R> {
    read: R,
    settings: Settings,
    warnings: Vec<Warning>,
    /// Each key that a file has marked final, and where.
    finals: HashMap<String, Source>,
    /// The file being loaded, after those that include it.
    open: Vec<PathBuf>,
    files_read: usize,
    bytes_read: usize,
}

/// The most that a [`Loader`] takes, over all its files. A reader may stop one byte past it.
pub const MAX_FILE_BYTES: usize = 16 << 20;

impl<R: FnMut(&Path) -> io::Result<Vec<u8>>> Loader<R> {
    /// A loader that starts from the defaults.
    pub fn new(read: R) -> Self {
        Self {
            read,
            settings: Settings::default(),
            warnings: Vec::new(),
            finals: HashMap::new(),
            open: Vec::new(),
            files_read: 0,
            bytes_read: 0,
        }
    }

    /// Adds a file. Its values replace earlier ones, except those that are marked final.
    pub fn load(&mut self, path: &Path) -> Result<(), FileError> {
        let bytes = (self.read)(path)
            .map_err(|error| FileError::new(path, None, FileProblem::Unreadable(error)))?;
        self.add_file(path, &bytes, 0)
    }

    /// Adds a `-D`. As in Hadoop it replaces even a final value, so call it after the files.
    pub fn define(&mut self, name: &str, value: &str) {
        let key = names::key_of(name);
        if key.is_empty() {
            return self.warnings.push(Warning::NoName { at: Source::CommandLine });
        }
        if let Some(marked) = self.marked_final_against(key, value) {
            self.warnings.push(Warning::FinalReplaced { key: key.to_owned(), marked });
        }
        self.settings.set_from(key, value, Source::CommandLine);
    }

    /// The settings, and the warnings in the order that they arose.
    pub fn finish(self) -> (Settings, Vec<Warning>) {
        (self.settings, self.warnings)
    }

    fn add_file(&mut self, path: &Path, bytes: &[u8], nesting: usize) -> Result<(), FileError> {
        self.files_read += 1;
        self.bytes_read += bytes.len();
        if self.files_read > MAX_FILES || self.bytes_read > MAX_FILE_BYTES {
            return Err(FileError::new(path, None, FileProblem::TooMuch));
        }
        let file = XmlFile::decode(path, bytes)?;
        let document = file.parse()?;
        self.open.push(path.to_owned());
        let added = self.add_children(&file, document.root(), nesting);
        self.open.pop();
        added
    }

    /// Hadoop finds properties at any depth, whatever the elements around them are called.
    fn add_children(
        &mut self,
        file: &XmlFile,
        node: Node,
        nesting: usize,
    ) -> Result<(), FileError> {
        if nesting > MAX_NESTING {
            return Err(file.error(node, FileProblem::TooDeep));
        }
        for child in node.children().filter(Node::is_element) {
            match child.tag_name().name() {
                "property" => self.add_property(Property::read(file, child)?),
                "include" => self.include(file, child, nesting + 1)?,
                _ => {
                    property::refuse_stray(file, child)?;
                    self.add_children(file, child, nesting + 1)?;
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, file: &XmlFile, node: Node, nesting: usize) -> Result<(), FileError> {
        let href = node.attribute("href").ok_or_else(|| file.error(node, FileProblem::NoHref))?;
        let href = href.trim().strip_prefix("file:").unwrap_or(href.trim());
        // Hadoop looks beside the outermost file only; XInclude, beside the including one.
        let mut places = [self.open[0].as_path(), file.path()]
            .map(|including| including.parent().unwrap_or(including).join(href))
            .to_vec();
        places.dedup();

        for path in &places {
            match (self.read)(path) {
                Ok(_) if self.open.contains(path) => {
                    return Err(file.error(node, FileProblem::IncludeLoop(path.clone())));
                }
                Ok(bytes) => return self.add_file(path, &bytes, nesting),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    return Err(FileError::new(path, None, FileProblem::Unreadable(error)));
                }
            }
        }
        match node.children().find(|child| child.has_tag_name("fallback")) {
            Some(fallback) => self.add_children(file, fallback, nesting),
            None => Err(file.error(node, FileProblem::MissingInclude(places))),
        }
    }

    fn add_property(&mut self, Property { name, value, is_final, at }: Property) {
        let key = names::key_of(&name).to_owned();
        if key.is_empty() {
            return self.warnings.extend(value.map(|_| Warning::NoName { at }));
        }
        if let Some(known) = names::near_miss(&key) {
            self.warnings.push(Warning::NearMiss { key: key.clone(), known, at: at.clone() });
        }
        let was_final = self.finals.contains_key(&key);
        if is_final && !was_final {
            self.finals.insert(key.clone(), at.clone());
        }
        match value {
            Some(value) if was_final => {
                let marked = self.marked_final_against(&key, &value);
                self.warnings.extend(marked.map(|marked| Warning::FinalKept { key, marked, at }));
            }
            Some(value) => self.settings.set_from(key, value, at),
            None if self.settings.is_set(&key) => {
                let earlier = self.settings.source(&key).clone();
                self.warnings.push(Warning::EmptyValue { key, earlier, at });
            }
            None => {}
        }
    }

    /// Where the key was marked final, if it was and `value` would change it.
    fn marked_final_against(&self, key: &str, value: &str) -> Option<Source> {
        self.finals.get(key).filter(|_| self.settings.written(key) != Some(value)).cloned()
    }
}
