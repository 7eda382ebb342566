//! The framework from outside: this binary is also a small suite, whose contenders report set times.

use std::{
    env, fs,
    process::{self, Command, ExitCode},
    time::Duration,
};

use benchmarks::{Bench, Result, Suite, TargetRatio, ensure_equal};
use serde_json::{Value, json};
use test_support::{Outcome, register};

fn main() -> ExitCode {
    if !env::args().any(|argument| argument == "--bench") {
        test_support::main()
    }
    Suite {
        name: "gpu",
        machine: || Ok("a model".into()),
        rows: &[
            ("wrong", wrong),
            ("crash", |_| process::abort()),
            ("steady", steady),
            ("mixed", mixed),
        ],
    }
    .main()
}

fn wrong(bench: &Bench) -> Result {
    bench
        .row()
        .contender(
            "ours",
            (),
            |_| Ok([1, 2]),
            |_, result| ensure_equal(&result, &[1, 3]),
        )
        .measure()
}

fn steady(bench: &Bench) -> Result {
    for case in ["one", "two"] {
        bench
            .case(case)
            .operations(4)
            .target(TargetRatio::time_at_most(1.05, "raw"))
            .target(TargetRatio::speed_at_least(50.0, "slow"))
            .target(TargetRatio::speed_at_least(2.0, "cupy"))
            .self_timed("raw", || Ok(Duration::from_millis(2)))
            .self_timed("ours", || Ok(Duration::from_millis(4)))
            .self_timed("slow", || Ok(Duration::from_secs(2)))
            .measure()?;
    }
    Ok(())
}

fn mixed(bench: &Bench) -> Result {
    let once = |seconds| vec![Duration::from_secs(seconds)];
    let few = [("ours", once(1)), ("raw", once(4)), ("rare", once(1))];
    bench.case("few").report(few)?;
    (bench.case("many")).report([("ours", once(4)), ("raw", once(9))])?;
    bench.row().report_mean_of_cases()
}

/// Returns whether the run succeeded, what it printed, and `results.json`.
fn run(filter: &str) -> Result<(bool, String, Value)> {
    let out = tempfile::tempdir()?;
    let output = Command::new(env::current_exe()?)
        .args(["--bench", filter, "--skip=python", "--out"])
        .arg(out.path())
        .output()?;
    let results = serde_json::from_slice(
        &fs::read(out.path().join("results.json")).unwrap_or("null".into()),
    )?;
    Ok((
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat())?,
        results,
    ))
}

fn medians_are_per_operation_and_targets_are_judged() -> Outcome {
    let (success, text, results) = run("steady/two")?;
    assert!(success, "{text}");
    assert_eq!(results["gpu"], "a model");
    assert_eq!(results["rows"][0]["id"], "steady/two");
    assert_eq!(results["rows"][1], Value::Null);
    for (name, expected) in [("ours", 1e-3), ("raw", 5e-4), ("slow", 0.5)] {
        let seconds = results["rows"][0]["seconds"][name].as_f64().ok_or(name)?;
        assert!(
            (seconds / expected - 1.0).abs() < 1e-9,
            "{name} took {seconds}"
        );
    }
    assert!(
        text.contains("raw: SHORT, 2.000") && text.contains("1 met, 1 short, 1 not measured"),
        "{text}"
    );
    Ok(())
}

fn a_mean_is_geometric_and_needs_every_case() -> Outcome {
    let (success, text, results) = run("mixed")?;
    assert!(success, "{text}");
    let means = &results["rows"][2]["seconds"];
    for (name, expected) in [("ours", 2.0), ("raw", 6.0)] {
        assert!((means[name].as_f64().ok_or(name)? - expected).abs() < 1e-9);
    }
    assert_eq!(means["rare"], Value::Null);
    Ok(())
}

fn failing_rows_do_not_stop_the_others() -> Outcome {
    let (success, text, results) = run("wrong,crash,steady/one")?;
    assert!(!success, "{text}");
    assert_eq!(
        results["rows"][0]["errors"],
        json!(["wrong: ours: wrong result: element 1 is 2, not 3"])
    );
    assert_eq!(results["rows"][1]["id"], "crash");
    assert!(results["rows"][2]["seconds"]["ours"].is_f64(), "{results}");
    Ok(())
}

fn an_unknown_id_is_an_error() -> Outcome {
    for (filter, phrase) in [
        ("stead", "the rows are wrong, crash, steady"),
        ("steady/three", "no such case"),
    ] {
        let (success, text, _) = run(filter)?;
        assert!(!success && text.contains(phrase), "{text}");
    }
    Ok(())
}

fn publishing_rewrites_only_the_marked_section() -> Outcome {
    let folder = tempfile::tempdir()?;
    let [old, new, page] = ["old.json", "new.json", "page.md"].map(|name| folder.path().join(name));
    let results = |ours: f64| {
        let target = json!({"kind": "time_at_most", "limit": 1.05, "peer": "raw"});
        let row =
            json!({"id": "launch", "seconds": {"ours": ours, "raw": 2e-6}, "targets": [target]});
        json!({"gpu": "a model", "rows": [row]}).to_string()
    };
    fs::write(&old, results(1e-6))?;
    fs::write(&new, results(4e-6))?;
    fs::write(
        &page,
        "above\n<!-- results -->\nstale\n<!-- end of results -->\nbelow\n",
    )?;
    benchmarks::publish(&[old, new], &page)?;

    let text = fs::read_to_string(&page)?;
    let row = "| `launch` | 4.000 µs | raw 2.000 µs | time ≤ 1.05 × raw: **short, 2.000** |";
    assert!(
        text.contains(row) && text.matches("launch").count() == 1,
        "{text}"
    );
    assert!(text.starts_with("above") && text.ends_with("below\n") && !text.contains("stale"));
    assert!(fs::read_to_string(page.with_extension("svg"))?.contains("0.50× raw calls"));
    Ok(())
}

register!(needs: [];
    medians_are_per_operation_and_targets_are_judged,
    a_mean_is_geometric_and_needs_every_case,
    failing_rows_do_not_stop_the_others,
    an_unknown_id_is_an_error,
    publishing_rewrites_only_the_marked_section,
);
