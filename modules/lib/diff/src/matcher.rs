//! Finds what two texts share by the method of Python's `difflib`, so that diffs read as Salt's:
//! take the longest common run of lines, then do the same on each side of it.

use std::collections::HashMap;
use std::ops::Range;

/// The method is quadratic at worst. This many steps take about a second on a small board.
const STEP_LIMIT: usize = 20_000_000;

/// Lines that are the same on both sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    pub old: usize,
    pub new: usize,
    pub length: usize,
}

struct Matcher<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    /// Where each line is in the new text.
    places: HashMap<&'a [u8], Vec<usize>>,
    steps: usize,
}

/// The common runs in order, or `None` if finding them takes too long.
pub fn common_runs(old: &[&[u8]], new: &[&[u8]]) -> Option<Vec<Run>> {
    let mut places = HashMap::<_, Vec<_>>::new();
    for (place, line) in new.iter().enumerate() {
        places.entry(*line).or_default().push(place);
    }
    // In a long text, a line that makes up over 1% of it starts no run.
    if new.len() >= 200 {
        places.retain(|_, places| places.len() <= new.len() / 100 + 1);
    }
    let mut matcher = Matcher { old, new, places, steps: 0 };
    let (mut runs, mut pending) = (Vec::new(), vec![(0..old.len(), 0..new.len())]);
    while let Some((old, new)) = pending.pop() {
        let run = matcher.longest(&old, &new)?;
        if run.length > 0 {
            runs.push(run);
            pending.push((old.start..run.old, new.start..run.new));
            pending.push((run.old + run.length..old.end, run.new + run.length..new.end));
        }
    }
    runs.sort_unstable();
    Some(runs)
}

impl Matcher<'_> {
    /// Of equally long runs, the first in the old text, and then the first in the new.
    fn longest(&mut self, old: &Range<usize>, new: &Range<usize>) -> Option<Run> {
        /// What looking a line up costs, against extending one run.
        const LOOKUP_STEPS: usize = 8;
        let mut best = Run { old: old.start, new: new.start, length: 0 };
        // The runs that reach the previous old line, each as its last new line and its length.
        let (mut previous, mut current) = (Vec::<(usize, usize)>::new(), Vec::new());
        for index in old.clone() {
            let places = self.places.get(self.old[index]).map_or(&[][..], Vec::as_slice);
            self.steps += LOOKUP_STEPS + places.len();
            if self.steps > STEP_LIMIT {
                return None;
            }
            let mut earlier = previous.iter().peekable();
            for &place in places.iter().filter(|place| new.contains(place)) {
                while earlier.next_if(|(end, _)| end + 1 < place).is_some() {}
                let length =
                    earlier.next_if(|(end, _)| end + 1 == place).map_or(1, |run| run.1 + 1);
                current.push((place, length));
                if length > best.length {
                    best = Run { old: index + 1 - length, new: place + 1 - length, length };
                }
            }
            std::mem::swap(&mut previous, &mut current);
            current.clear();
        }
        Some(self.widened(best, old, new))
    }

    /// Takes in the frequent lines at both ends.
    fn widened(&self, mut run: Run, old: &Range<usize>, new: &Range<usize>) -> Run {
        while run.old > old.start
            && run.new > new.start
            && self.old[run.old - 1] == self.new[run.new - 1]
        {
            run = Run { old: run.old - 1, new: run.new - 1, length: run.length + 1 };
        }
        let after = self.old[run.old + run.length..old.end]
            .iter()
            .zip(&self.new[run.new + run.length..new.end]);
        run.length += after.take_while(|(old, new)| old == new).count();
        run
    }
}
