//! Finds and reads settings files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sprag_job::settings::MAX_FILE_BYTES;

use crate::print;

/// In the order that Hadoop loads them for a job.
const SITE_FILES: [&str; 3] = ["core-site.xml", "mapred-site.xml", "yarn-site.xml"];

/// The site files that exist in `$HADOOP_CONF_DIR`.
pub fn site() -> Vec<PathBuf> {
    let Some(folder) = std::env::var_os("HADOOP_CONF_DIR").filter(|name| !name.is_empty()) else {
        return Vec::new();
    };
    let folder = Path::new(&folder);
    if !folder.is_dir() {
        let folder = folder.display();
        print::warning(format_args!(
            "no site files: HADOOP_CONF_DIR is {folder}, which is no folder"
        ));
    }
    // A file that cannot be looked at is kept, so that reading it reports why.
    let paths = SITE_FILES.into_iter().map(|name| folder.join(name));
    paths.filter(|path| folder.is_dir() && path.try_exists().unwrap_or(true)).collect()
}

/// `-conf a.xml,b.xml` names two files, unless there is one with that very name.
pub fn named(option: &Path) -> Vec<PathBuf> {
    match option.to_str() {
        Some(list) if !option.exists() => list.split(',').map(PathBuf::from).collect(),
        _ => vec![option.to_owned()],
    }
}

/// Reads no more than it takes for the loader to refuse a file that is too large.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
