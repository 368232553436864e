//! Settings as a library: values, references, and files that are odd, damaged or huge.

mod files;
mod values;
