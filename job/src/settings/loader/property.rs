//! Reads one `<property>`, and refuses the shapes in which Hadoop would lose a value.

use roxmltree::Node;

use super::xml::XmlFile;
use super::{FileError, FileProblem};
use crate::settings::{Source, format, names};

const FIELDS: [&str; 3] = ["name", "value", "final"];

pub(super) struct Property {
    pub name: String,
    /// `None` for an empty `<value>` too, as in Hadoop. Only an attribute can give an empty value.
    pub value: Option<String>,
    pub is_final: bool,
    pub at: Source,
}

impl Property {
    pub fn read(file: &XmlFile, node: Node) -> Result<Self, FileError> {
        refuse_misplaced(file, node)?;
        let element = |field| node.children().find(|child| child.has_tag_name(field));
        let [name, value, is_final] = FIELDS.map(|field| {
            let text = element(field).map(text_within).filter(|text| !text.is_empty());
            text.or_else(|| node.attribute(field).map(str::to_owned))
        });

        if value.is_some() && name.is_none() && element("name").is_none() {
            return Err(file.error(node, FileProblem::NoName));
        }
        let is_final = format::FLAG
            .read_or(is_final.as_deref(), "false")
            .map_err(|_| file.error(node, FileProblem::NotAFlag(is_final.unwrap_or_default())))?;
        let at = file.source(element("value").unwrap_or(node));
        Ok(Self { name: name.unwrap_or_default(), value, is_final, at })
    }
}

/// Refuses a name or value that is in no property, as when `<property>` is misspelt.
pub(super) fn refuse_stray(file: &XmlFile, node: Node) -> Result<(), FileError> {
    let is_field = node.has_tag_name("name") || node.has_tag_name("value");
    let holder = match node.parent_element() {
        Some(parent) if is_field => parent,
        _ if is_field || node.has_attribute("name") && node.has_attribute("value") => node,
        _ => return Ok(()),
    };
    Err(file.error(node, FileProblem::OutsideProperty(holder.tag_name().name().to_owned())))
}

/// Elements that look nothing like a field are left alone: tools add many, such as `<source>`.
fn refuse_misplaced(file: &XmlFile, property: Node) -> Result<(), FileError> {
    let mut seen = vec!["property"];
    for child in property.children().filter(Node::is_element) {
        let found = child.tag_name().name();
        if seen.contains(&found) {
            return Err(file.error(child, FileProblem::Repeated(found.to_owned())));
        } else if FIELDS.contains(&found) {
            seen.push(found);
        } else if let Some(meant) = names::closest(found, FIELDS, 1) {
            return Err(file.error(child, FileProblem::Misspelt { found: found.to_owned(), meant }));
        }
    }
    Ok(())
}

/// Comments and inner elements do not interrupt a field's text.
fn text_within(node: Node) -> String {
    node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}
