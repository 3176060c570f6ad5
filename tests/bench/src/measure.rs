//! Taking and summing up samples.

use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Runs a program that must succeed, and gives the seconds that it took and what it printed.
pub(crate) fn timed(command: &mut Command) -> Result<(f64, Output)> {
    let start = Instant::now();
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    let seconds = start.elapsed().as_secs_f64();
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?}: {}\n{errors}",
        output.status
    );
    Ok((seconds, output))
}

/// The value below which `fraction` of the samples lie.
pub(crate) fn quantile(samples: &mut [f64], fraction: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * fraction).round() as usize]
}

/// Samples the contenders in turn, `rounds` times, so that they share any drift of the machine.
/// Gives the median of each.
pub(crate) fn medians<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> Result<f64>; N],
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.push(contender()?);
        }
    }
    Ok(samples.map(|mut samples| quantile(&mut samples, 0.5)))
}
