//! The plot in docs/performance.md: what each route adds to a small call, on a logarithmic scale.

use std::path::Path;

use crate::route::{Program, Route};
use crate::table::Figure;

const PANELS: [&str; 2] = ["added to the round trip, µs", "CPU for a call, µs"];
const TICKS: [f64; 4] = [10.0, 100.0, 1_000.0, 10_000.0];
/// In pixels.
const LABELS: f64 = 190.0;
const PANEL: f64 = 300.0;
const GAP: f64 = 50.0;
const TOP: f64 = 56.0;
const ROW: f64 = 24.0;

pub(crate) fn write(rows: &[(Route, [Figure; PANELS.len()])]) -> std::io::Result<()> {
    let (width, bottom) = (LABELS + 2.0 * (PANEL + GAP), TOP + ROW * rows.len() as f64);
    let text = |x: f64, y: f64, anchor, text: &str| {
        format!(r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{text}</text>"#)
    };
    let line = |[x1, x2]: [f64; 2], [y1, y2]: [f64; 2], colour| {
        format!(r#"<path d="M{x1:.0} {y1:.0}L{x2:.0} {y2:.0}" stroke="{colour}"/>"#)
    };
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
    ];
    for (panel, title) in PANELS.into_iter().enumerate() {
        let left = LABELS + panel as f64 * (PANEL + GAP);
        let x = |micros: f64| left + PANEL * (micros.max(5.0) / 5.0).log(TICKS[3] / 5.0);
        parts.push(text(left + PANEL / 2.0, 18.0, "middle", title));
        for tick in TICKS {
            parts.push(text(x(tick), 38.0, "middle", &tick.to_string()));
            parts.push(line([x(tick); 2], [TOP - 12.0, bottom - 8.0], "#ddd"));
        }
        for (number, (route, figures)) in rows.iter().enumerate() {
            let (y, median) = (TOP + ROW * number as f64, figures[panel].median * 1e6);
            let spread = figures[panel].spread.map(|end| x(end * 1e6));
            let is_ours = matches!(route.0, Program::Briefgate | Program::Plain);
            let colour = if is_ours { "#0b5cad" } else { "#666" };
            parts.extend(
                (panel == 0).then(|| text(LABELS - 8.0, y + 4.0, "end", &route.to_string())),
            );
            parts.push(line(spread, [y; 2], colour));
            parts
                .push(format!(r#"<circle cx="{:.0}" cy="{y}" r="4" fill="{colour}"/>"#, x(median)));
            parts.push(text(spread[1] + 8.0, y + 4.0, "start", &format!("{median:.0}")));
        }
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("performance.svg");
    std::fs::write(&path, parts.join("\n") + "\n</svg>\n")?;
    println!("  The plot is in {}", path.display());
    Ok(())
}
