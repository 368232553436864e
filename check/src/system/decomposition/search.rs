//! The rounds of a decomposed check: extend the parts, minimize them, and search their product.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use sprag_dispatcher::Simulator;

use super::super::dispatcher::DispatcherState;
use super::super::timers::TimerSet;
use super::audit::{audit_runs, describe_assumption};
use super::budget::Budget;
use super::confirm::confirm_results;
use super::explorer::Explorer;
use super::mirror::Mirror;
use super::partition::Partition;
use super::{Decomposition, Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{Automaton, Interface, Label, MissingInput, Part, Product, Valuation};
use crate::limits::Deadline;
use crate::result::SearchResults;
use crate::search::run_search;
use crate::{Bound, Checker, Finding, Halt, Progress, Report, Situation, System, panics};

/// The guides for a finding of an incomplete product. A later round can try again with more runs.
const EARLY_GUIDE_COUNT: u64 = 3;
const FINAL_GUIDE_COUNT: u64 = 128;
/// A large budget may be more than any run can use, so that each search repeats the last.
const MAX_EARLY_SEARCHES: u32 = 3;

/// A part that is explored.
pub(super) struct Template<H: KeyedHandler, W> {
    pub explorer: Explorer<H, W>,
    automaton: Automaton,
    /// The minimal form of `automaton` with the states of each class, unless it has changed since.
    minimized: Option<(Interface, Vec<Vec<u32>>)>,
}

pub(super) struct Parts<'a, H: KeyedHandler, W: KeyedWorld<H>> {
    pub checker: &'a Checker<System<H, W>>,
    pub partition: Partition<'a, H, W>,
    /// The parts of the first group, and then those outside the groups.
    templates: Vec<Template<H, W>>,
    /// The parts of the other groups.
    mirrors: Vec<Mirror<H, W>>,
    initial_state: Situation<H, W>,
}

pub(super) fn search_parts<H: KeyedHandler, W: KeyedWorld<H>>(
    checker: &Checker<System<H, W>>,
    decomposition: &Decomposition<H::Key, H, W>,
    deadline: Deadline,
) -> Result<Report<System<H, W>>, Inconclusive> {
    if checker.equality.is_some() || checker.limits.depth.is_some() {
        return Err(Inconclusive(
            "`compare_states` and `max_depth` apply to whole states".to_owned(),
        ));
    }
    // Each fault multiplies the states, so a search with fewer is a cheap way to an early finding.
    let max_faults = checker.model.faults.get_budget();
    for fault_budget in (0..max_faults.min(MAX_EARLY_SEARCHES)).filter(|_| !checker.keeps_going) {
        if let Some(report) =
            Parts::new(checker, decomposition, fault_budget)?.run_rounds(deadline)?
        {
            return Ok(report);
        }
    }
    let report = Parts::new(checker, decomposition, max_faults)?.run_rounds(deadline)?;
    Ok(report.expect("a search with all faults has a verdict"))
}

impl<'a, H: KeyedHandler, W: KeyedWorld<H>> Parts<'a, H, W> {
    fn new(
        checker: &'a Checker<System<H, W>>,
        decomposition: &'a Decomposition<H::Key, H, W>,
        fault_budget: u32,
    ) -> Result<Self, Inconclusive> {
        let partition = Partition::new(&checker.model, decomposition, fault_budget)?;
        let mirrored = partition.groups.width..partition.groups.count_parts();
        let mirrors = mirrored.map(|part| Mirror::new(&partition, part)).collect();
        let initial_state = checker.model.create_initial_state(false);
        Ok(Self { checker, partition, templates: Vec::new(), mirrors, initial_state })
    }

    /// Returns `None` if the parts have only some of the faults, and no finding was confirmed.
    fn run_rounds(
        mut self,
        deadline: Deadline,
    ) -> Result<Option<Report<System<H, W>>>, Inconclusive> {
        let checker = self.checker;
        let has_all_faults = self.partition.fault_budget == checker.model.faults.get_budget();
        let mut budget = Budget::start(checker, deadline);
        loop {
            let interfaces = self.build_interfaces(&mut budget)?;
            let evaluate = |views: &[u32]| self.evaluate_views(views);
            let Partition { labels, groups, .. } = &self.partition;
            let product = Product::new(interfaces, labels, *groups, &evaluate);
            let product =
                product.map_err(|halt| Inconclusive(halt.0.key.location))?.into_checker(checker);
            let report = run_search(&product, deadline);
            if let Some(hit) = report.bounds.first() {
                return Err(hit.bound.clone().into());
            }
            let missing_inputs = product.model.take_missing_inputs();
            let confirm =
                |count| confirm_results(&self, &product, &report, count, budget.monitor.deadline);
            let has_failed = report.findings.iter().any(|finding| finding.trace.is_some());
            let results = match missing_inputs.is_empty() && has_all_faults {
                true => Some(confirm(FINAL_GUIDE_COUNT)?),
                false if has_failed && !checker.keeps_going => confirm(EARLY_GUIDE_COUNT).ok(),
                false => None,
            };
            if results.is_some() || missing_inputs.is_empty() {
                return results
                    .map(|it| self.create_report(&product.model, report, it, budget))
                    .transpose();
            }
            drop((report, product));
            self.add_inputs(missing_inputs, &mut budget)?;
        }
    }

    /// Returns the part that is explored in place of `part`.
    pub fn get_template(&self, part: Part) -> &Template<H, W> {
        &self.templates[self.find_template_index(part)]
    }

    pub fn find_mirror(&self, part: Part) -> Option<&Mirror<H, W>> {
        self.mirrors.get(part.checked_sub(self.partition.groups.width)?)
    }

    fn find_template_index(&self, part: Part) -> usize {
        let groups = self.partition.groups;
        groups
            .find_group(part)
            .map_or_else(|| part - self.mirrors.len(), |_| groups.find_template(part))
    }

    /// Explores what the last inputs have made reachable, and the keys that this finds.
    fn build_interfaces(
        &mut self,
        budget: &mut Budget<'_>,
    ) -> Result<Vec<Interface>, Inconclusive> {
        let (mut interfaces, groups) = (Vec::<Interface>::new(), self.partition.groups);
        let has_liveness = !self.checker.liveness.is_empty();
        while let part = interfaces.len()
            && part < self.partition.count_parts()
        {
            let index = self.find_template_index(part);
            if index == self.templates.len() {
                let explorer = Explorer::new(&self.partition, part)?;
                self.templates.push(Template {
                    explorer,
                    automaton: Automaton::default(),
                    minimized: None,
                });
            }
            let (partition, template) = (&mut self.partition, &mut self.templates[index]);
            if groups.find_template(part) == part {
                interfaces.push(template.build_interface(partition, budget, has_liveness)?);
            } else {
                let mirror = &mut self.mirrors[part - groups.width];
                mirror.copy_nodes(partition, &template.explorer, budget.monitor.deadline)?;
                interfaces.push(
                    interfaces[index]
                        .rename_parts(&mut partition.labels, groups.create_template_swap(part)),
                );
            }
        }
        Ok(interfaces)
    }

    fn add_inputs(
        &mut self,
        inputs: BTreeSet<MissingInput>,
        budget: &mut Budget<'_>,
    ) -> Result<(), Inconclusive> {
        let groups = self.partition.groups;
        let inputs =
            BTreeSet::from_iter(inputs.into_iter().map(|MissingInput { message, class }| {
                let message = message.rename_parts(groups.create_template_swap(message.recipient));
                (message.recipient, class, message)
            }));
        for (part, inputs) in &inputs.into_iter().chunk_by(|input| input.0) {
            let index = self.find_template_index(part);
            let Template { explorer, automaton, minimized } = &mut self.templates[index];
            let (_, classes) = minimized.take().expect("the product had its interface");
            let mut transitions = Vec::new();
            for (_, class, message) in inputs {
                let label = self.partition.labels.intern_label(Label::Receive(message));
                for &state in &classes[class as usize] {
                    explorer.receive_message(
                        &self.partition,
                        automaton.get_nodes(state),
                        (label, message),
                    )?;
                    transitions.push((state, label));
                    budget.record_work()?;
                }
            }
            explorer.expand_nodes(&mut self.partition, budget)?;
            for (state, label) in transitions {
                automaton.add_input(&explorer.graph, state, label);
                budget.record_work()?;
            }
        }
        Ok(())
    }

    /// Evaluates the properties in a state in which each part has the view at its index of `views`.
    fn evaluate_views(&self, views: &[u32]) -> Result<Valuation, Halt> {
        let sources = views.iter().enumerate().map(|(part, &view)| {
            let explorer = &self.get_template(part).explorer;
            let node = explorer.views[view as usize];
            let state =
                self.find_mirror(part).map_or(explorer.get_state(node), |it| it.get_state(node));
            (part, state.handler(), &state.world)
        });
        let (handler, world) = self.partition.assemble_data(sources);
        let mut state = Situation { world, is_assembled: true, ..self.initial_state.clone() };
        state.process.dispatcher =
            Arc::new(DispatcherState::new(Simulator::new(handler), TimerSet::default()));
        panics::catch_panic(|| Valuation::evaluate_state(self.checker, &state))
    }

    /// Converts the last search of `product` to a report on the whole system.
    fn create_report(
        &self,
        product: &Product<'_>,
        abstract_report: Report<Product<'_>>,
        results: SearchResults,
        mut budget: Budget<'_>,
    ) -> Result<Report<System<H, W>>, Inconclusive> {
        let deadline = budget.monitor.deadline;
        let audit_scope =
            (!results.has_finding()).then(|| audit_runs(self, product, deadline)).transpose()?;
        let Progress { states, steps, depth, .. } = abstract_report.explored;
        let local = budget.progress;
        let progress =
            Progress { states: states + local.states, steps: steps + local.steps, depth, ..local };
        let progress = budget.monitor.report_progress(progress);
        let mut report = Report::new(self.checker, progress, &budget.faults, Vec::<Bound>::new());
        report.assumptions.push(describe_assumption(&self.partition, audit_scope));
        let has_stopped_early = results.has_finding() && !self.checker.keeps_going;
        for (result, path) in results {
            if !(result.is_finding() && has_stopped_early && !report.findings.is_empty()) {
                report.add_result(self.checker, result, &path, depth);
            }
        }
        let unreached = abstract_report
            .findings
            .into_iter()
            .filter(|it| it.trace.is_none() && !has_stopped_early);
        report.findings.extend(unreached.map(|it| Finding {
            kind: it.kind,
            place: it.place,
            detail: it.detail,
            trace: None,
        }));
        Ok(report)
    }
}

impl<H: KeyedHandler, W: KeyedWorld<H>> Template<H, W> {
    fn build_interface(
        &mut self,
        partition: &mut Partition<'_, H, W>,
        budget: &mut Budget<'_>,
        has_liveness: bool,
    ) -> Result<Interface, Inconclusive> {
        self.explorer.expand_nodes(partition, budget)?;
        self.automaton.expand_states(&self.explorer.graph, || budget.record_work())?;
        if has_liveness && self.minimized.is_none() {
            self.automaton.mark_recurrent(&self.explorer.graph, budget.monitor.deadline)?;
        }
        Ok(self.minimized.get_or_insert_with(|| self.automaton.minimize_states()).0.clone())
    }
}
