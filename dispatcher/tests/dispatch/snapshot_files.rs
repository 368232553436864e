//! Snapshots as files.

use sprag_dispatcher::{Simulator, Snapshot};

use crate::shop::shop;
use crate::snapshots::busy_shop;

#[test]
fn a_first_start_that_could_never_be_saved_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("misspelt/shop.snapshot");
    let error = Snapshot::load_or_new(&path, shop()).unwrap_err().to_string();
    assert!(error.starts_with(&format!("{}: No such file", path.display())), "{error}");
}

#[test]
fn a_file_is_replaced_whole_and_only_a_missing_one_means_a_first_start() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.snapshot");
    let open = || Snapshot::load_or_new(&path, shop());
    assert!(Snapshot::load(&path, shop()).is_err());
    open().unwrap().save(&path).unwrap();
    busy_shop().into_snapshot().save(&path).unwrap();
    assert_eq!(Simulator::restore(open().unwrap()), busy_shop());
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);

    std::fs::write(&path, "").unwrap();
    let expected = format!("{}: this is not a sprag snapshot", path.display());
    assert_eq!(open().unwrap_err().to_string(), expected);
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_is_followed_even_if_its_target_is_missing() {
    let directory = tempfile::tempdir().unwrap();
    let (target, link) = (directory.path().join("volume/state"), directory.path().join("link"));
    std::os::unix::fs::symlink("volume/state", &link).unwrap();
    assert!(Snapshot::load_or_new(&link, shop()).is_err());

    std::fs::create_dir(directory.path().join("volume")).unwrap();
    Snapshot::load_or_new(&link, shop()).unwrap().save(&link).unwrap();
    busy_shop().into_snapshot().save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(Simulator::restore(Snapshot::load(&target, shop()).unwrap()), busy_shop());
}

#[cfg(unix)]
#[test]
fn a_save_removes_the_temporary_files_of_killed_saves() {
    const PATH_VARIABLE: &str = "SPRAG_TEST_SNAPSHOT";
    if let Some(path) = std::env::var_os(PATH_VARIABLE) {
        return busy_shop().into_snapshot().save(path).unwrap();
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state");
    // SIGXFSZ kills the subprocess after it has written one block.
    let output = std::process::Command::new("/bin/sh")
        .args(["-c", r#"ulimit -c 0; ulimit -f 1; exec "$@""#, "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(PATH_VARIABLE, &path)
        .output()
        .unwrap();
    let count_files = || directory.path().read_dir().unwrap().count();
    assert_eq!((output.status.code(), path.exists(), count_files()), (None, false, 1));

    busy_shop().into_snapshot().save(&path).unwrap();
    assert_eq!((path.exists(), count_files()), (true, 1));
}
