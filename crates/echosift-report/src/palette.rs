//! Perceptual colour maps, and pictures in their colours.

use serde::{Deserialize, Serialize};

/// A colour map whose lightness changes evenly, so that it also reads in grey.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Palette {
    /// From black through purple to pale yellow.
    #[default]
    Magma,
    /// From purple through green to yellow.
    Viridis,
    /// From blue to yellow, alike for every kind of colour vision.
    Cividis,
    /// Black on white, for print.
    #[value(alias = "gray")]
    #[serde(alias = "gray")]
    Grey,
}

/// The colour of what was not recorded.
const NO_DATA: [u8; 3] = [0xd5, 0xd9, 0xde];
/// A page holds thousands of small pictures, so their bytes count. Packing a figure's picture as
/// hard would take longer than working it out.
const MOST_PACKED_PIXELS: usize = 1 << 17;

impl Palette {
    /// A PNG of `shares` from 0 to 1, row by row from the top, in so many `shades`. NaN is no data.
    pub(crate) fn png(
        self,
        shares: impl Iterator<Item = f32>,
        width: usize,
        shades: u8,
    ) -> Vec<u8> {
        self.png_of_shades(&Self::shades(shares, shades), width, shades)
    }

    /// Which of so many `shades` each share gets. No data gets the one after the last.
    pub(crate) fn shades(shares: impl Iterator<Item = f32>, shades: u8) -> Vec<u8> {
        /// Adding this rounds a number and leaves it in the lowest bits. A cast would not vectorise.
        const WHOLE: f32 = (1 << 23) as f32;
        let last = f32::from(shades - 1);
        let shade =
            |share: f32| if share.is_nan() { last + 1.0 } else { share.clamp(0.0, 1.0) * last };
        shares.map(|share| (shade(share) + WHOLE).to_bits() as u8).collect()
    }

    /// The red, green and blue of each of so many `shades`.
    pub(crate) fn colours(self, shades: u8) -> Vec<u8> {
        let gradient = match self {
            Self::Magma => colorous::MAGMA,
            Self::Viridis => colorous::VIRIDIS,
            Self::Cividis => colorous::CIVIDIS,
            Self::Grey => colorous::GREYS,
        };
        let last = f32::from(shades - 1);
        let colour =
            |shade| gradient.eval_continuous((f32::from(shade) / last).into()).into_array();
        (0..shades).flat_map(colour).collect()
    }

    /// A PNG of `pixels` that are [`shades`](Self::shades), row by row from the top.
    pub(crate) fn png_of_shades(self, pixels: &[u8], width: usize, shades: u8) -> Vec<u8> {
        let colours = [self.colours(shades), NO_DATA.into()].concat();
        let mut bytes = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut bytes, width as u32, (pixels.len() / width) as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(colours);
        let effort = if pixels.len() > MOST_PACKED_PIXELS { 1 } else { 2 };
        encoder.set_deflate_compression(png::DeflateCompression::Level(effort));
        encoder.set_filter(png::Filter::Up);
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels));
        written.expect("the pixels fill whole rows, and memory takes any bytes");
        bytes
    }
}
