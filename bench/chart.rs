//! Draws one case's time against `effective_io_concurrency`.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use crate::cases::Case;
use crate::queries::time;
use crate::server::Server;

const DEPTHS: [u32; 11] = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512];
const BAR_SPACING: usize = 60;
const BAR_HEIGHT: f64 = 200.0;
const BASELINE: f64 = 260.0;

pub fn draw(server: &mut Server, case: &Case, path: &Path) -> Result<()> {
    let measure =
        |depth| Ok(time(server, case, &format!("SET effective_io_concurrency = {depth}"))?.as_secs_f64() * 1000.0);
    let times = DEPTHS.into_iter().map(measure).collect::<Result<Vec<f64>>>()?;
    let (slowest, middle) = (times.iter().copied().fold(0.0, f64::max), BAR_SPACING * (DEPTHS.len() + 1) / 2);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} 310" font-family="sans-serif" font-size="13" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>
<text x="{middle}" y="24" font-size="15">{}, in milliseconds</text>
<text x="{middle}" y="300">effective_io_concurrency</text>
"#,
        2 * middle,
        case.name
    );
    for (place, (depth, time)) in (1..).zip(DEPTHS.into_iter().zip(times)) {
        let (x, height) = (place * BAR_SPACING, time / slowest * BAR_HEIGHT);
        let top = BASELINE - height;
        writeln!(svg, r#"<rect x="{}" y="{top:.0}" width="40" height="{height:.0}" fill="steelblue"/>"#, x - 20)?;
        writeln!(svg, r#"<text x="{x}" y="{:.0}">{time:.0}</text><text x="{x}" y="278">{depth}</text>"#, top - 6.0)?;
    }
    Ok(std::fs::write(path, svg + "</svg>\n")?)
}
