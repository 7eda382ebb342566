//! A bar chart of the rows that have a target: our speed over each peer's, on a logarithmic axis.

use super::{Results, ratio};
use crate::record::{OURS, Record};

/// The peers that get a bar: key, label and colour. The table also has their other forms.
const PEERS: [(&str, &str, &str); 8] = [
    ("raw", "raw calls", "#555555"),
    ("copy", "device copy", "#aaaaaa"),
    ("cudarc", "cudarc", "#d55e00"),
    ("cupy", "CuPy", "#009e73"),
    ("jax", "JAX", "#e69f00"),
    ("torch", "PyTorch", "#0072b2"),
    ("npp", "NPP", "#56b4e9"),
    ("numpy", "NumPy/SciPy", "#cc79a7"),
];
const WIDTH: f64 = 860.0;
/// The bars lie between these, leaving room for the labels.
const LEFT: f64 = 290.0;
const RIGHT: f64 = 740.0;
const BAR: f64 = 13.0;
const TOP: f64 = 64.0;

struct Bar {
    speed: f64,
    label: &'static str,
    colour: &'static str,
}

fn bars(record: &Record) -> Vec<Bar> {
    let bar = |(key, label, colour)| {
        let speed = record.seconds.get(key)? / record.seconds.get(OURS)?;
        (speed.is_normal() && !record.targets.is_empty()).then_some(Bar {
            speed,
            label,
            colour,
        })
    };
    PEERS.into_iter().filter_map(bar).collect()
}

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{content}</text>\n")
}

pub(super) fn svg(machines: &[Results]) -> String {
    let every_bar = machines.iter().flat_map(|m| &m.rows).flat_map(bars);
    let (low, high) = every_bar.fold((-1, 1), |(low, high), bar| {
        let power = bar.speed.log2();
        (low.min(power.floor() as i32), high.max(power.ceil() as i32))
    });
    let x = |power: f64| LEFT + (power - f64::from(low)) / f64::from(high - low) * (RIGHT - LEFT);

    let (mut body, mut y) = (String::new(), TOP);
    for results in machines {
        body += &text(12.0, y + BAR, "font-weight='bold'", &results.machine);
        y += 2.0 * BAR;
        for record in &results.rows {
            let bars = bars(record);
            if bars.is_empty() {
                continue;
            }
            let middle = y + BAR * bars.len() as f64 / 2.0;
            body += &text(24.0, middle + 4.0, "font-size='12'", &record.id);
            for Bar {
                speed,
                label,
                colour,
            } in bars
            {
                let (origin, end) = (x(0.0), x(speed.log2()));
                body += &format!(
                    "<rect x='{:.1}' y='{y:.1}' width='{:.1}' height='{}' fill='{colour}'/>\n",
                    origin.min(end),
                    (end - origin).abs().max(1.0),
                    BAR - 2.0
                );
                let label = format!("{} {label}", ratio(speed));
                body += &text(origin.max(end) + 5.0, y + BAR - 3.5, "", &label);
                y += BAR;
            }
            y += BAR / 2.0;
        }
    }

    let mut grid = String::new();
    for power in low..=high {
        let (x, colour) = (x(power.into()), if power == 0 { "#222" } else { "#e4e4e4" });
        grid += &format!("<path d='M{x:.1} {TOP}V{y:.1}' stroke='{colour}'/>\n");
        let label = match 1u64 << power.unsigned_abs().min(63) {
            factor if power < 0 => format!("1/{factor}"),
            factor => format!("{factor}×"),
        };
        grid += &text(x, TOP - 6.0, "text-anchor='middle'", &label);
    }
    let title = "managed-cuda's speed as a multiple of each peer's (left of 1× the peer is faster)";
    let (title, height) = (text(12.0, 26.0, "font-size='15'", title), y + BAR);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height:.0}' \
         font-family='sans-serif' font-size='11' fill='#222'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{title}{grid}{body}</svg>\n"
    )
}
