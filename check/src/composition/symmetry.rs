//! Identical parts, and the symmetry of the product under exchanging them.

use std::collections::BTreeSet;

use super::{Interface, Labels, MissingInput, Part};

/// The layout of identical groups of parts. They are the first `count * width` parts, group by group.
#[derive(Clone, Copy, Default)]
pub(crate) struct Groups {
    pub count: usize,
    pub width: usize,
}

impl Groups {
    pub fn count_parts(self) -> usize {
        self.count * self.width
    }

    pub fn find_group(self, part: Part) -> Option<usize> {
        (part < self.count_parts()).then(|| part / self.width)
    }

    /// Returns the part that is explored in place of `part`.
    pub fn find_template(self, part: Part) -> Part {
        self.create_template_swap(part)(part)
    }

    /// Returns the renaming between `part` and its template. It is its own inverse.
    pub fn create_template_swap(self, part: Part) -> impl Fn(Part) -> Part + Copy {
        self.create_swap(0, self.find_group(part).unwrap_or(0))
    }

    pub(super) fn create_swap(self, left: usize, right: usize) -> impl Fn(Part) -> Part + Copy {
        move |part| match self.find_group(part) {
            Some(group) if group == left => right * self.width + part % self.width,
            Some(group) if group == right => left * self.width + part % self.width,
            _ => part,
        }
    }
}

/// How exchanging two groups changes the other parts, such as a parent that tracks each child.
///
/// It is derived from the interfaces, and so is not an assumption.
pub(super) struct ProductSymmetry {
    pub groups: Groups,
    /// For each pair of adjacent groups, for each part outside the groups, the image of each class.
    images: Vec<Vec<Vec<u32>>>,
}

impl ProductSymmetry {
    /// Returns `None` if a part distinguishes the groups, or two groups exchange messages.
    pub fn find(groups: Groups, interfaces: &[Interface], labels: &Labels) -> Option<Self> {
        let classes = interfaces[..groups.width].iter().flat_map(|it| &it.classes);
        let transitions = classes.flat_map(|class| &class.transitions);
        let messages = transitions.flat_map(|it| labels[it.observation.label].list_messages());
        let mut parts = messages.flat_map(|it| [it.sender, it.recipient, it.key]);
        if groups.count < 2 || parts.any(|part| groups.find_group(part) > Some(0)) {
            return None;
        }
        let find_images = |left| {
            let others = interfaces[groups.count_parts()..].iter();
            others
                .map(|it| it.find_automorphism(labels, groups.create_swap(left, left + 1)))
                .collect()
        };
        Some(Self {
            groups,
            images: (0..groups.count - 1).map(find_images).collect::<Option<_>>()?,
        })
    }

    /// Exchanges adjacent groups while that makes `classes` lexicographically smaller, and passes the
    /// index of the left one to `on_swap`. Most symmetric states get the same result.
    #[inline]
    pub fn sort_groups(&self, classes: &mut [u32], mut on_swap: impl FnMut(usize)) {
        let (grouped, others) = classes.split_at_mut(self.groups.count_parts());
        let (width, mut index) = (self.groups.width, 0);
        while let Some(images) = self.images.get(index) {
            let (left, right) = grouped[index * width..][..2 * width].split_at_mut(width);
            let swapped = others.iter().zip(images).map(|(&class, it)| it[class as usize]);
            if (*right).cmp(left).then_with(|| swapped.cmp(others.iter().copied())).is_lt() {
                left.swap_with_slice(right);
                others.iter_mut().zip(images).for_each(|(class, it)| *class = it[*class as usize]);
                on_swap(index);
                index = index.saturating_sub(1);
            } else {
                index += 1;
            }
        }
    }

    /// Sorts the views of the groups. Those of the other parts do not depend on that order.
    pub fn sort_views(&self, views: &mut [u32]) {
        let grouped = &mut views[..self.groups.count_parts()];
        let mut sorted = Vec::from_iter(grouped.chunks(self.groups.width));
        sorted.sort_unstable();
        let sorted = sorted.concat();
        grouped.copy_from_slice(&sorted);
    }

    /// Adds the inputs that the symmetric states lack, so that the interfaces stay symmetric.
    pub fn add_symmetric_inputs(&self, inputs: &mut BTreeSet<MissingInput>) {
        let mut pending = Vec::from_iter(inputs.iter().copied());
        while let Some(MissingInput { message, class }) = pending.pop() {
            let Some(index) = message.recipient.checked_sub(self.groups.count_parts()) else {
                continue;
            };
            for (left, images) in self.images.iter().enumerate() {
                let message = message.rename_parts(self.groups.create_swap(left, left + 1));
                let image = MissingInput { message, class: images[index][class as usize] };
                pending.extend(inputs.insert(image).then_some(image));
            }
        }
    }
}
