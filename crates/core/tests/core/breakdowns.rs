//! Means, results by tag, and their comparison. The expected figures come from SciPy and statsmodels.

use evalgate_core::compare::{Comparison, Pairing, Side, SideCase};
use evalgate_core::execution::Execution;
use evalgate_core::gate::{FullGate, Verdict};
use evalgate_core::mean::{Mean, Moments};
use evalgate_core::reducer::Reducer;
use evalgate_core::report::VariantSummary;
use evalgate_core::score::{Outcome, Score};
use evalgate_core::stats::holm;
use evalgate_core::summary::{Digest, Tally};
use rand::prelude::*;
use serde_json::{Value, json};

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64]) {
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-8),
        "{actual:?}"
    );
}

fn figures(mean: Mean) -> [f64; 3] {
    [mean.value, mean.low.unwrap(), mean.high.unwrap()]
}

fn case(tags: &[String], passes: bool, score: f64) -> SideCase {
    let means = vec![("tone".to_owned(), score)];
    SideCase { outcome: Some(Outcome::of(passes)), tags: tags.to_vec(), means, ..SideCase::default() }
}

fn compare(pairs: impl IntoIterator<Item = (SideCase, SideCase)>) -> Comparison {
    let mut pairing = Pairing::default();
    pairs.into_iter().for_each(|(then, now)| pairing.add(Some(&then), &now));
    pairing.finish(&Side::default(), &Side::default())
}

#[test]
fn means_have_students_interval() {
    for (values, expected) in [
        (vec![0.9, 0.7], [0.8, -0.4706204736174697, 2.0706204736174696]),
        (vec![0.2, 0.4, 0.9, 1.0, 0.55], [0.61, 0.19260877855278824, 1.0273912214472118]),
        (vec![3.0, 7.0, 7.5, 10.0, 1.0, 2.0, 2.0, 8.0], [5.0625, 2.1973091156286104, 7.92769088437139]),
        (
            (0..5000).map(|n| f64::from(n * 37 % 101) / 100.0).collect(),
            [0.499966, 0.4918813038276276, 0.5080506961723723],
        ),
    ] {
        assert_near(&figures(Moments::from_iter(values).mean().unwrap()), &expected);
    }
    assert_eq!(Moments::from_iter([0.5]).mean(), Some(Mean { value: 0.5, low: None, high: None, cases: 1 }));
    assert_eq!(Moments::default().mean(), None);
    let [value, low, _] = figures(Moments::from_iter((0..1_000_000).map(|n| f64::from(n % 2))).mean().unwrap());
    assert!((value - low - 0.00097998).abs() < 1e-7, "{low}");
}

#[test]
fn a_difference_of_means_is_paired() {
    let scores = [(0.9, 0.7), (0.8, 0.8), (0.7, 0.5), (0.95, 0.9), (0.6, 0.65), (0.85, 0.6)];
    let change = compare(scores.map(|(a, b)| (case(&[], true, a), case(&[], true, b)))).means.remove(0);
    assert_near(&figures(change.difference), &[-0.10833333333333361, -0.23863532392394826, 0.02196865725728163]);
    assert_near(&[change.a, change.b], &[0.8, 0.8 - 0.10833333333333361]);
}

#[test]
fn tags_are_corrected_for_their_number() {
    assert_near(&holm(&[0.01, 0.04, 0.03, 0.005]), &[0.03, 0.06, 0.06, 0.02]);
    assert_near(&holm(&[0.5, 0.001, 0.5, 1.0, 0.02]), &[1.0, 0.005, 1.0, 1.0, 0.08]);
    let flips = [("a", 9, 0), ("b", 6, 0), ("c", 1, 8), ("d", 2, 2)].into_iter().flat_map(|(tag, regressed, fixed)| {
        let flip = move |passed: bool| (case(&[], passed, 0.0), case(&[tag.to_owned()], !passed, 0.0));
        [vec![true; regressed], vec![false; fixed]].concat().into_iter().map(flip)
    });
    let comparison = compare(flips);
    assert_near(
        &Vec::from_iter(comparison.by_tag.iter().map(|it| it.corrected_p_value)),
        &[0.015625, 0.09375, 0.09375, 1.0],
    );
    assert_eq!(comparison.worse_tags, ["a"]);
}

#[test]
fn an_unchanged_flaky_flow_rarely_has_a_tag_named() {
    const COMPARISONS: usize = 500;
    let mut random = StdRng::seed_from_u64(19);
    let cases: Vec<(Vec<String>, f64)> =
        (0..1200).map(|number| (vec![format!("tag {}", number % 20)], random.random_range(0.2..0.8))).collect();
    let (mut named, mut uncorrected) = (0, 0);
    for _ in 0..COMPARISONS {
        let mut side = |(tags, chance): &(Vec<String>, f64)| case(tags, random.random_bool(*chance), 0.0);
        let comparison = compare(cases.iter().map(|it| (side(it), side(it))));
        named += usize::from(!comparison.worse_tags.is_empty());
        uncorrected +=
            usize::from(comparison.by_tag.iter().any(|it| it.p_value < 0.05 && it.pairs.regressed > it.pairs.fixed));
    }
    println!("Of {COMPARISONS} comparisons, {named} name a tag, and {uncorrected} would with no correction.");
    assert!(named * 20 <= COMPARISONS && uncorrected * 5 > COMPARISONS, "{named} {uncorrected}");
}

/// A case has a tag, and the result and the value of the score `tone` in each repeat that has finished.
type Tagged<'a> = (&'a str, &'a [(Outcome, Option<f64>)]);

fn totals(gate: Value, repeats: u32, cases: &[Tagged<'_>]) -> VariantSummary {
    let gate: FullGate = serde_json::from_value(gate).unwrap();
    let mut tally = Tally::of_stage(Reducer::new(repeats, None).unwrap(), None).with_rules(gate.parts.clone());
    for (tag, scores) in cases {
        let digest = |(result, score): &(Outcome, Option<f64>)| {
            let scores = vec![Score { name: "tone".into(), result: *result, score: *score, ..Score::default() }];
            Digest::from(&Execution { scores, ..Execution::default() })
        };
        tally.add_tagged("", &[(*tag).to_owned(), tag.to_uppercase()], &Vec::from_iter(scores.iter().map(digest)));
    }
    tally.finish(String::new(), (cases.len() as u64, cases.len() as u64 * u64::from(repeats)), &gate, None)
}

const fn scored(value: f64) -> (Outcome, Option<f64>) {
    (Outcome::Pass, Some(value))
}

const FAIL: (Outcome, Option<f64>) = (Outcome::Fail, Some(0.0));
const ERROR: (Outcome, Option<f64>) = (Outcome::Error, None);

#[test]
fn repeats_are_averaged_within_their_case() {
    let summary = totals(
        json!({}),
        2,
        &[("a", &[scored(1.0), scored(0.8)]), ("A ", &[scored(0.7), scored(0.7)]), ("b", &[scored(0.1), ERROR])],
    );
    let tone = &summary.by_evaluator[0];
    assert_near(&figures(tone.mean.unwrap()), &[0.8, -0.4706204736174697, 2.0706204736174696]);
    assert_eq!((tone.scores.total, tone.cases.total, tone.cases.passed, tone.interval), (6, 3, 2, summary.interval));
    assert_eq!(
        Vec::from_iter(summary.by_tag.iter().map(|it| (&*it.tag, it.cases.passed, it.cases.total))),
        [("a", 2, 2), ("b", 0, 1)]
    );
}

#[test]
fn a_missing_score_never_opens_a_gate() {
    let of_mean = |cases: &[&[(Outcome, Option<f64>)]]| {
        totals(json!({"threshold": 0, "means": {"tone": 0.8}}), 1, &Vec::from_iter(cases.iter().map(|it| ("a", *it))))
            .verdict
    };
    assert_eq!(of_mean(&[&[scored(0.7)], &[scored(0.9)], &[scored(0.8)]]), Verdict::Passed);
    assert_eq!(of_mean(&[&[scored(0.7)], &[scored(0.8999)]]), Verdict::Failed);
    for unknown in [&[ERROR][..], &[(Outcome::Pass, None)], &[(Outcome::Error, Some(1.0))], &[]] {
        assert_eq!(of_mean(&[&[scored(1.0)], unknown]), Verdict::Undecided, "{unknown:?}");
        assert_eq!(of_mean(&[&[scored(0.7)], unknown]), Verdict::Undecided, "{unknown:?}");
        assert_eq!(of_mean(&[&[scored(0.5)], unknown]), Verdict::Failed, "{unknown:?}");
    }
}

#[test]
fn a_tag_is_held_to_its_own_threshold() {
    let of_tag = |tag, score: &[(Outcome, Option<f64>)]| {
        totals(json!({"threshold": 0, "tags": {"Safety": 100}}), 1, &[("other", &[FAIL]), (tag, score)]).verdict
    };
    let verdicts = [
        of_tag("safety", &[scored(1.0)]),
        of_tag("safety", &[FAIL]),
        of_tag("safety", &[ERROR]),
        of_tag("other", &[scored(1.0)]),
    ];
    assert_eq!(verdicts, [Verdict::Passed, Verdict::Failed, Verdict::Undecided, Verdict::Undecided]);
    for share in [0.9, 1.0, 101.0, -1.0] {
        assert!(serde_json::from_value::<FullGate>(json!({"tags": {"safety": share}})).is_err(), "{share}");
    }
}
