//! A trace as a Mermaid sequence diagram.

use itertools::Itertools;

use crate::{Model, SequenceMessage, Trace};

impl<M: Model> Trace<M> {
    /// Returns the run as a Mermaid sequence diagram.
    pub fn to_mermaid(&self) -> String {
        let participants = self.list_participants();
        let find_id = |name: &str| participants.iter().take_while(|known| **known != name).count();
        let all_participants = match participants.len() {
            1 => "p0".to_owned(),
            count => format!("p0,p{}", count - 1),
        };
        let mut lines = Vec::new();
        for (id, name) in participants.iter().enumerate() {
            lines.push(format!("participant p{id} as {}", escape_text(name)));
        }
        for (index, step) in self.steps.iter().enumerate() {
            if self.cycle_start == Some(index) {
                lines.push("loop for ever".to_owned());
            }
            if step.messages.is_empty() || step.role.is_fault() {
                lines.push(format!(
                    "Note over {all_participants}: {}",
                    escape_text(&step.to_string())
                ));
            }
            for SequenceMessage { from, to, label } in &step.messages {
                lines.push(format!(
                    "p{}->>p{}: {}",
                    find_id(from),
                    find_id(to),
                    escape_text(label)
                ));
            }
        }
        lines.extend(self.cycle_start.map(|_| "end".to_owned()));
        format!("sequenceDiagram\n    {}\n", lines.join("\n    "))
    }

    fn list_participants(&self) -> Vec<&str> {
        let messages = self.steps.iter().flat_map(|step| &step.messages);
        let names = messages.flat_map(|it| [it.from.as_str(), it.to.as_str()]);
        let participants = Vec::from_iter(names.unique());
        if participants.is_empty() { vec!["model"] } else { participants }
    }
}

/// Writes as an entity code each character that Mermaid could take for syntax or markup.
fn escape_text(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-.,()[]=/'?!".contains(c);
    let encode = |c| if is_plain(c) { String::from(c) } else { format!("#{};", u32::from(c)) };
    text.chars().map(encode).collect()
}
