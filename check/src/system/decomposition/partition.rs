//! The keys of a decomposed system, and the messages and labels that its parts share.

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use indexmap::IndexMap;
use sprag_dispatcher::compute_fingerprint;

use super::super::actor::{Actor, ActorBehavior};
use super::{Decomposition, Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{Groups, Labels, Message, Part};
use crate::{System, panics};

/// Each key adds a round or more to the search, so a model that keeps creating them is refused.
const MAX_KEY_COUNT: usize = 256;

pub(super) struct Partition<'a, H: KeyedHandler, W> {
    pub system: &'a System<H, W>,
    pub decomposition: &'a Decomposition<H::Key, H, W>,
    /// That of the parts, which may be less than that of `system`.
    pub fault_budget: u32,
    pub groups: Groups,
    /// The key of each part, by its fingerprint.
    keys: IndexMap<u64, H::Key, RandomState>,
    payloads: HashMap<u64, H::Payload>,
    pub labels: Labels,
}

/// Returns the fingerprint of the key whose machine handles `event`.
pub(super) fn identify_recipient<H: KeyedHandler>(event: &H::Event) -> u64 {
    H::identify_recipient(event).unwrap_or_else(|| compute_fingerprint(&event.0))
}

impl<'a, H: KeyedHandler, W: KeyedWorld<H>> Partition<'a, H, W> {
    pub fn new(
        system: &'a System<H, W>,
        decomposition: &'a Decomposition<H::Key, H, W>,
        fault_budget: u32,
    ) -> Result<Self, Inconclusive> {
        let declared = &decomposition.groups;
        let groups = Groups { count: declared.len(), width: declared.first().map_or(0, Vec::len) };
        let (keys, payloads, labels) = (IndexMap::default(), HashMap::new(), Labels::new());
        let mut partition =
            Self { system, decomposition, fault_budget, groups, keys, payloads, labels };
        if let Some(cause) = partition.find_unsupported() {
            return Err(Inconclusive(cause));
        }
        for (index, key) in declared.iter().flatten().enumerate() {
            if partition.intern_key(key)? != index {
                return Err(Inconclusive(format!("the identical key {key:?} is given twice")));
            }
        }
        let scripts = system.actors.iter().filter_map(|actor| match &actor.behavior {
            ActorBehavior::Script(events) => Some(events),
            _ => None,
        });
        let event_keys = scripts.chain([&system.faults.strays]).flatten().map(|event| &event.0);
        for key in event_keys.chain(decomposition.actor_keys.iter().map(|it| &it.1)) {
            partition.intern_key(key)?;
        }
        match partition.count_parts() {
            0 => Err(Inconclusive("no client or actor has a key".to_owned())),
            _ => Ok(partition),
        }
    }

    pub fn count_parts(&self) -> usize {
        self.keys.len()
    }

    pub fn get_key(&self, part: Part) -> &H::Key {
        &self.keys[part]
    }

    pub fn find_part(&self, key_fingerprint: u64) -> Option<Part> {
        self.keys.get_index_of(&key_fingerprint)
    }

    /// Whether `actor` takes steps in `part`.
    pub fn has_actor(&self, part: Part, actor: &Actor<H, W>) -> bool {
        let key = self.get_key(part);
        match &actor.behavior {
            ActorBehavior::Script(events) => events.iter().any(|it| self.is_recipient(part, it)),
            ActorBehavior::Guarded { .. } => self.find_actor_key(actor) == Some(key),
            ActorBehavior::Service { .. } => true,
        }
    }

    pub fn is_recipient(&self, part: Part, event: &H::Event) -> bool {
        self.find_part(identify_recipient::<H>(event)) == Some(part)
    }

    /// Adds a part for the key of `event`, if it is new.
    pub fn intern_message(
        &mut self,
        sender: Part,
        event: H::Event,
    ) -> Result<Message, Inconclusive> {
        let key = self.intern_key(&event.0)?;
        let recipient = self.find_part(identify_recipient::<H>(&event));
        let recipient =
            recipient.ok_or_else(|| Inconclusive(format!("{event:?} has no recipient")))?;
        let payload = compute_fingerprint(&event.1);
        self.payloads.entry(payload).or_insert(event.1);
        Ok(Message { sender, recipient, key, payload })
    }

    pub fn create_event(&self, message: Message) -> H::Event {
        (self.get_key(message.key).clone(), self.payloads[&message.payload].clone())
    }

    pub fn report_backlog(&self, message: Message) -> Inconclusive {
        let (sender, event) = (self.get_key(message.sender), self.create_event(message));
        Inconclusive(format!(
            "{sender:?} sends too many copies of {event:?} without a reply: set or increase \
             `Decomposition::with_max_copies`"
        ))
    }

    /// Returns the initial handler and world, with each part's data taken from its source.
    pub fn assemble_data<'b>(
        &self,
        sources: impl IntoIterator<Item = (Part, &'b H, &'b W)>,
    ) -> (H, W) {
        let (mut handler, mut world) =
            (self.system.start.handler().clone(), self.system.world.clone());
        for (part, source_handler, source_world) in sources {
            handler.copy_key(source_handler, self.get_key(part));
            world.copy_key(source_world, self.get_key(part));
        }
        (handler, world)
    }

    /// Returns the fingerprint of the view of `part`. Only its key may differ from the initial state.
    pub fn compute_view(&self, part: Part, handler: &H, world: &W) -> Result<u64, Inconclusive> {
        let Some(view) = &self.decomposition.view else {
            return Ok(compute_fingerprint(&(handler, world)));
        };
        let declared = panics::catch_panic(|| view(handler, world, self.get_key(part)))
            .map_err(|halt| Inconclusive(format!("the view gave `{halt}`")))?;
        // These decide whether a run may end. Other keys' initial machines can mask the second.
        let mut unfinished_count = 0;
        handler.visit_machines(&mut |machine| unfinished_count += usize::from(!machine.is_final));
        Ok(compute_fingerprint(&(declared, unfinished_count, handler.is_finished())))
    }

    fn intern_key(&mut self, key: &H::Key) -> Result<Part, Inconclusive> {
        match self.keys.insert_full(compute_fingerprint(key), key.clone()).0 {
            part @ ..MAX_KEY_COUNT => Ok(part),
            _ => Err(Inconclusive(format!("there are more than {MAX_KEY_COUNT}"))),
        }
    }

    fn find_actor_key(&self, actor: &Actor<H, W>) -> Option<&H::Key> {
        self.decomposition.actor_keys.iter().find(|it| it.0 == actor.name).map(|it| &it.1)
    }

    /// Names a feature of the system that couples its keys.
    fn find_unsupported(&self) -> Option<String> {
        let System { actors, assumptions, faults, start, .. } = self.system;
        let has_pending_work = !start.queue().is_empty() || start.timers().len() > 0;
        let snapshot = start.clone().into_snapshot();
        let has_commands = !snapshot.commands.is_empty() || !snapshot.inboxes.is_empty();
        let causes = [
            (assumptions.runs_to_idle, "the system has `run_to_idle`"),
            (faults.is_restore_custom && faults.can_crash(), "`on_restore` can change any key"),
            (has_pending_work || has_commands, "the system starts with pending work"),
        ];
        let cause = causes.into_iter().find(|it| it.0).map(|it| it.1.to_owned());
        cause.or_else(|| {
            actors.iter().find_map(|actor @ Actor { name, .. }| match actor.behavior {
                ActorBehavior::Guarded { .. } if self.find_actor_key(actor).is_none() => Some(format!(
                    "the actor `{name}` has no key: give it one with `Decomposition::with_actor`"
                )),
                ActorBehavior::Service { guard: Some(_), is_ordered: true, .. } => Some(format!(
                    "one key's command can block the others at the ordered service `{name}`"
                )),
                _ => None,
            })
        })
    }
}
