//! Pairs expected tool calls with those that were made. A greedy pairing would give false Fails.

use super::list::Mode;

/// `fits[expected][made]` says whether a call that was made can stand for an expected one.
pub(super) struct Fits {
    pub table: Vec<Vec<bool>>,
    pub made: usize,
}

impl Fits {
    pub fn holds(&self, mode: Mode) -> bool {
        let paired = self.pairing().iter().flatten().count();
        let expected = self.table.len();
        match mode {
            Mode::Includes | Mode::All => paired == expected,
            Mode::Any => paired > 0,
            Mode::IncludesInOrder => self.is_subsequence(),
            Mode::AnyOrder => paired == expected && paired == self.made,
            Mode::Exact => expected == self.made && self.is_subsequence(),
            Mode::Within => paired == self.made,
        }
    }

    /// For each call that was made, the expected one that it stands for. No other pairing has more pairs.
    pub fn pairing(&self) -> Vec<Option<usize>> {
        let mut partners = vec![None; self.made];
        for expected in 0..self.table.len() {
            self.augment(expected, &mut partners, &mut vec![false; self.made]);
        }
        partners
    }

    /// This is Kuhn's algorithm. It finds a call for `expected`, and moves other pairs aside where that helps.
    fn augment(&self, expected: usize, partners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        let fitting = || (0..self.made).filter(|made| self.table[expected][*made]);
        let found = fitting().find(|made| partners[*made].is_none()).or_else(|| {
            fitting().find(|made| {
                !std::mem::replace(&mut tried[*made], true)
                    && partners[*made].is_some_and(|other| self.augment(other, partners, tried))
            })
        });
        found.inspect(|made| partners[*made] = Some(expected)).is_some()
    }

    /// Taking the earliest call that fits is never wrong where the order is fixed.
    fn is_subsequence(&self) -> bool {
        let mut made = 0..self.made;
        self.table.iter().all(|row| made.any(|index| row[index]))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Every way to give each expected call a call of its own, or none.
    fn pairings(fits: &Fits) -> Vec<Vec<Option<usize>>> {
        fits.table.iter().fold(vec![Vec::new()], |starts, row| {
            let extend = |start: Vec<Option<usize>>| {
                let free = (0..fits.made).filter(|made| row[*made] && !start.contains(&Some(*made))).map(Some);
                free.chain([None]).map(|choice| [&start[..], &[choice]].concat()).collect::<Vec<_>>()
            };
            starts.into_iter().flat_map(extend).collect()
        })
    }

    fn by_brute_force(fits: &Fits, mode: Mode) -> bool {
        pairings(fits).iter().any(|pairing| {
            let used: Vec<usize> = pairing.iter().flatten().copied().collect();
            let (has_all, has_no_other) = (used.len() == pairing.len(), used.len() == fits.made);
            match mode {
                Mode::Any => !used.is_empty(),
                Mode::Includes | Mode::All => has_all,
                Mode::IncludesInOrder => has_all && used.is_sorted(),
                Mode::AnyOrder => has_all && has_no_other,
                Mode::Exact => has_all && has_no_other && used.is_sorted(),
                Mode::Within => has_no_other,
            }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_trying_every_pairing(
            (made, table) in (0..6_usize).prop_flat_map(|made| {
                (Just(made), prop::collection::vec(prop::collection::vec(any::<bool>(), made), 0..6))
            }),
        ) {
            let fits = Fits { table, made };
            for mode in <Mode as strum::VariantArray>::VARIANTS {
                prop_assert_eq!(fits.holds(*mode), by_brute_force(&fits, *mode), "{:?}", mode);
            }
        }
    }
}
