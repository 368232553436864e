//! From bytes to an XML tree, with the line of each fault.

use std::iter::once;
use std::path::Path;

use roxmltree::{Document, Error, Node, ParsingOptions};

use super::{FileError, FileProblem};
use crate::settings::Source;

/// The most that a file's references times the bytes of its entities may come to.
/// The parser lets a reference stand for 255 others, but sets no limit on their size or number.
const MAX_ENTITY_WORK: usize = 1_000_000;

pub(super) struct XmlFile<'p> {
    path: &'p Path,
    text: String,
    line_starts: Vec<usize>,
}

impl<'p> XmlFile<'p> {
    pub fn decode(path: &'p Path, bytes: &[u8]) -> Result<Self, FileError> {
        let declared = xmldecl::parse(bytes).unwrap_or(encoding_rs::UTF_8);
        let (text, encoding, is_malformed) = declared.decode(bytes);
        let line_starts = once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut file = Self { path, text: text.into_owned(), line_starts };
        if is_malformed {
            let line = file.text.find(char::REPLACEMENT_CHARACTER).map(|at| file.line(at));
            return Err(FileError::new(path, line, FileProblem::Encoding(encoding.name())));
        }
        file.disarm_declaration();
        Ok(file)
    }

    pub fn parse(&self) -> Result<Document<'_>, FileError> {
        let error = |line, problem| FileError::new(self.path, line, problem);
        if !self.text.trim_start().starts_with('<') {
            return Err(error(Some(1), FileProblem::NotXml));
        }
        if entity_bytes(&self.text).saturating_mul(self.text.matches('&').count()) > MAX_ENTITY_WORK
        {
            return Err(error(None, FileProblem::Entities));
        }
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        Document::parse_with_options(&self.text, options).map_err(|fault| {
            let line = match fault {
                Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
                    self.line(self.text.trim_end().len())
                }
                _ => fault.pos().row,
            };
            error(Some(line), self.explain(&fault))
        })
    }

    pub fn path(&self) -> &'p Path {
        self.path
    }

    pub fn source(&self, node: Node) -> Source {
        Source::File { path: self.path.display().to_string(), line: self.line(node.range().start) }
    }

    pub fn error(&self, node: Node, problem: FileProblem) -> FileError {
        FileError::new(self.path, Some(self.line(node.range().start)), problem)
    }

    fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// XML allows `<?xml ...?>` only as the very first bytes, but people paste blank lines and
    /// licences above it. Under another name it is an instruction, which may stand there.
    fn disarm_declaration(&mut self) {
        let mut rest = self.text.trim_start();
        while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|it| it.split_once("-->")) {
            rest = after.trim_start();
        }
        let at = self.text.len() - rest.len();
        if rest.starts_with("<?xml") {
            self.text.replace_range(at..at + "<?xml".len(), "<?was");
        }
    }

    fn explain(&self, fault: &Error) -> FileProblem {
        let advice = match fault {
            Error::EntityReferenceLoop(_) => return FileProblem::Entities,
            // The parser's depth limit. No file is large enough to reach its limit on nodes.
            Error::NodesLimitReached => return FileProblem::TooDeep,
            Error::UnknownToken(at) if self.is_start_tag(at.row, at.col) => {
                return FileProblem::SecondRoot;
            }
            Error::MalformedEntityReference(_) => "; write & as &amp;",
            Error::UnknownEntityReference(..) => {
                "; write the character itself, or take in another file with <include href=\"FILE\"/>"
            }
            Error::UnknownNamespace(..) => {
                "; declare it in the root, as in xmlns:xi=\"http://www.w3.org/2001/XInclude\""
            }
            Error::InvalidComment(_) => "; put a space between the dashes",
            _ => "",
        };
        FileProblem::Malformed(format!("{fault}{advice}"))
    }

    fn is_start_tag(&self, row: u32, column: u32) -> bool {
        let line = self.text.split('\n').nth(row as usize - 1).unwrap_or_default();
        let mut rest = line.chars().skip(column as usize - 1);
        rest.next() == Some('<') && rest.next().is_some_and(char::is_alphabetic)
    }
}

/// At least the length of all `<!ENTITY name "value">` in the text.
fn entity_bytes(text: &str) -> usize {
    let end_of_value = |declaration: &str| {
        let open = declaration.find(['"', '\''])?;
        let (quote, value) = declaration[open..].split_at(1);
        Some(open + 1 + value.find(quote)?)
    };
    // A value that is not closed before the next declaration may run to the end of the text.
    let declarations = text.split("<!ENTITY").skip(1);
    declarations.map(|declaration| end_of_value(declaration).unwrap_or(text.len())).sum()
}
