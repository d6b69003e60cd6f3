//! The convolutional network of the embedding. scripts/embedding/fit.py fitted it, on drawn sounds.

use std::sync::LazyLock;

use echosift_signal::largest;
use echosift_simd::product;
use safetensors::SafeTensors;

use super::patch::{Patch, SIDE};

/// The length of its vectors.
pub const OUTPUTS: usize = 64;

struct Layer {
    /// The side of its kernel. Unless that covers the whole input, the stride is 2 and the padding 1.
    side: usize,
    /// By kernel column, kernel row, input and output.
    weights: Vec<f32>,
    biases: Vec<f32>,
}

static LAYERS: LazyLock<Vec<Layer>> = LazyLock::new(|| {
    let file =
        SafeTensors::deserialize(include_bytes!("network-1.safetensors")).expect("it is whole");
    let tensor = |name: String| {
        let tensor = file.tensor(&name).expect("each layer has weights and biases");
        let values = tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
        (tensor.shape()[0], values.collect())
    };
    let layer = |number: usize| {
        let (side, weights) = tensor(format!("{number}.weight"));
        Layer { side, weights, biases: tensor(format!("{number}.bias")).1 }
    };
    (0..file.len() / 2).map(layer).collect()
});

/// A vector of length 1 for each patch. Several at once share the reading of the weights.
pub fn describe(patches: &[&Patch]) -> Vec<[f32; OUTPUTS]> {
    let (mut values, mut side) =
        (patches.iter().flat_map(|patch| planes(patch)).collect::<Vec<_>>(), SIDE);
    for (number, layer) in LAYERS.iter().enumerate() {
        if number > 0 {
            values.iter_mut().for_each(|value| *value = value.max(0.0));
        }
        if layer.side < side {
            (values, side) = (windows(&values, side, layer), side / 2);
        } else {
            side = 1;
        }
        values = product(&values, &layer.weights, &layer.biases);
    }
    values.as_chunks().0.iter().map(|vector| unit(*vector)).collect()
}

/// `vector` at a length of 1, unless it has none.
pub(super) fn unit<const N: usize>(vector: [f32; N]) -> [f32; N] {
    let length = echosift_simd::dot(&vector, &vector).sqrt().max(1e-6);
    vector.map(|value| value / length)
}

/// For each pixel, its level over the background and its amplitude against the patch's peak.
fn planes(patch: &Patch) -> Vec<f32> {
    let power = patch.as_flattened();
    let peak = largest(power.iter().copied()).max(f32::MIN_POSITIVE);
    let mut levels: Vec<f32> = power.iter().map(|power| 1.0 + power).collect();
    echosift_simd::ln_in_place(&mut levels);
    levels
        .iter()
        .zip(power)
        .flat_map(|(level, power)| [level / 4.0, (power / peak).sqrt()])
        .collect()
}

/// What lies under the kernel at each of its places in some square images.
fn windows(images: &[f32], side: usize, layer: &Layer) -> Vec<f32> {
    let depth = layer.weights.len() / layer.biases.len();
    let channels = depth / layer.side.pow(2);
    let mut windows = vec![0.0; images.len() / channels / 4 * depth];
    let mut slots = windows.chunks_exact_mut(layer.side * channels);
    for image in images.chunks_exact(side * side * channels) {
        for (x, y) in (0..side).step_by(2).flat_map(|x| (0..side).step_by(2).map(move |y| (x, y))) {
            let rows = y.saturating_sub(1)..(y + layer.side - 1).min(side);
            for (column, slot) in (x..x + layer.side).zip(&mut slots) {
                if (1..=side).contains(&column) {
                    let pixels = &image[((column - 1) * side + rows.start) * channels..]
                        [..rows.len() * channels];
                    slot[(rows.start + 1 - y) * channels..][..pixels.len()].copy_from_slice(pixels);
                }
            }
        }
    }
    windows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_values_that_pytorch_does() {
        let power = |at: f32| 1.0 + (0.37 * at).sin().powi(2) * (4.0 * (at / 160.0).sin()).exp();
        let patch: [[f32; SIDE]; SIDE] =
            std::array::from_fn(|x| std::array::from_fn(|y| power((SIDE * x + y) as f32)));
        let wanted = [0.1351, 0.21164, 0.07886, -0.01029, 0.09192, -0.23805];
        for vector in describe(&[&patch, &patch, &patch]) {
            for (found, wanted) in vector.iter().step_by(11).zip(wanted) {
                assert!((found - wanted).abs() < 1e-4, "{found} for {wanted}");
            }
        }
    }
}
