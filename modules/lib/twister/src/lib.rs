//! Python's `random.Random`, so that a seeded shuffle comes out as it does under Salt. It is the
//! Mersenne Twister, and is not for secrets.
#![forbid(unsafe_code)]

use std::collections::HashSet;

const WORDS: usize = 624;

pub struct Twister {
    state: Vec<u32>,
    next: usize,
}

impl Twister {
    /// `seed` is a number in big-endian bytes.
    pub fn new(seed: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<u32> = seed.rchunks(4).map(word).collect();
        key.resize(key.iter().rposition(|word| *word != 0).unwrap_or(0) + 1, 0);

        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = vec![19_650_218; WORDS];
        for at in 1..WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let (mut at, keyed) = (1, WORDS.max(key.len()));
        for round in 0..keyed + WORDS - 1 {
            state[at] = if round < keyed {
                let index = round % key.len();
                let mixed = state[at] ^ spread(state[at - 1], 1_664_525);
                mixed.wrapping_add(key[index]).wrapping_add(index as u32)
            } else {
                (state[at] ^ spread(state[at - 1], 1_566_083_941)).wrapping_sub(at as u32)
            };
            at += 1;
            if at == WORDS {
                (state[0], at) = (state[WORDS - 1], 1);
            }
        }
        state[0] = 0x8000_0000;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (at, state) = (self.next, &mut self.state);
        let joined = state[at] & 0x8000_0000 | state[(at + 1) % WORDS] & 0x7fff_ffff;
        state[at] = state[(at + 397) % WORDS] ^ joined >> 1 ^ ((joined & 1) * 0x9908_b0df);
        self.next = (at + 1) % WORDS;
        let mut word = state[at] ^ state[at] >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// A number below `bound`, which is from 1 to `u32::MAX`.
    pub fn below(&mut self, bound: usize) -> usize {
        loop {
            let number = (self.word() >> (bound as u32).leading_zeros()) as usize;
            if number < bound {
                return number;
            }
        }
    }

    /// `count` different indexes below `length`. Python has two ways, and picks one by size.
    pub fn sample(&mut self, length: usize, count: usize) -> Vec<usize> {
        let table = (0..).map(|power| 4_usize.pow(power)).find(|size| *size >= count * 3);
        if length <= 21 + table.filter(|_| count > 5).unwrap_or(0) {
            let mut pool: Vec<usize> = (0..length).collect();
            return (0..count).map(|_| pool.swap_remove(self.below(pool.len()))).collect();
        }
        let mut seen = HashSet::new();
        std::iter::repeat_with(|| self.below(length))
            .filter(|index| seen.insert(*index))
            .take(count)
            .collect()
    }
}
