//! Fuzz targets. `tests/fuzz/run` links them to libFuzzer, and the test below gives each of them
//! seeded mutations of its seeds.

mod binary;
mod libfuzzer;
mod template;
mod text;

pub struct Target {
    pub name: &'static str,
    /// Panics where it finds a fault.
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 6] = [
    Target { name: "frames", run: binary::frames, seeds: binary::frame_seeds },
    Target { name: "messages", run: binary::messages, seeds: binary::message_seeds },
    Target { name: "manifest", run: binary::manifest, seeds: binary::manifest_seeds },
    Target { name: "compound", run: text::compound, seeds: text::compound_seeds },
    Target { name: "yaml", run: text::yaml, seeds: text::yaml_seeds },
    Target { name: "template", run: template::template, seeds: template::seeds },
];

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed};

    use super::TARGETS;

    proptest! {
        #![proptest_config(Config {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn no_mutation_of_a_seed_finds_a_fault(
            target in 0..TARGETS.len(),
            seed in any::<Index>(),
            edits in prop::collection::vec((any::<[Index; 2]>(), any::<u8>(), 0..4), 0..6),
        ) {
            let mut input = seed.get(&(TARGETS[target].seeds)()).clone();
            for (places, byte, kind) in edits {
                let [here, there] = places.map(|place| place.index(input.len() + 1));
                match kind {
                    0 => input.insert(here, byte),
                    1 => input.iter_mut().skip(here).take(1).for_each(|old| *old = byte),
                    2 => drop(input.drain(here..(here + usize::from(byte % 8)).min(input.len()))),
                    _ => drop(input.splice(here..here, input[here.min(there)..there].to_vec())),
                }
            }
            (TARGETS[target].run)(&input);
        }
    }
}
