//! A finished figure, as SVG or PNG.

use std::io::Write;
use std::path::{Path, PathBuf};

use echosift::io::{Output, Target};
use echosift::{Error, Result};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, Font, FontData, FontKey, FontResolver, FontdbResolver};

/// The format in which a figure is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    /// Pixels, at 192 to the inch.
    Png,
    /// Lines and text that can be edited, around an embedded picture.
    Svg,
}

impl ImageFormat {
    /// The format that the name of an output asks for.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Ok(Self::Png),
            Some("svg") => Ok(Self::Svg),
            _ => Err(Error::Usage(
                format!("{}: a plot's name must end in .png or .svg", path.display()).into(),
            )),
        }
    }
}

/// A plot.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Figure {
    pub(super) svg: String,
    /// The files that it was made from.
    pub(super) inputs: Vec<PathBuf>,
}

impl Figure {
    /// The figure as SVG.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    /// The figure as PNG.
    pub fn png(&self) -> Result<Vec<u8>> {
        let failure = |cause: &dyn std::fmt::Display| {
            Error::Data(format!("the figure could not be drawn: {cause}").into())
        };
        let fonts = Fonts(FontdbResolver::system());
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(&self.svg, &usvg::Options::default(), &resolvers)
            .map_err(|cause| failure(&cause))?;
        let zoom = PIXELS_A_POINT as f32;
        let [width, height] =
            [tree.size().width(), tree.size().height()].map(|side| (side * zoom) as u32);
        let mut pixmap = Pixmap::new(width, height).ok_or_else(|| failure(&"it has no size"))?;
        resvg::render(&tree, Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());

        // The white ground makes every pixel opaque.
        let mut pixels = pixmap.take();
        let count = pixels.len() / 4;
        (0..count).for_each(|pixel| pixels.copy_within(4 * pixel..4 * pixel + 3, 3 * pixel));
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width, height);
        let per_metre = (96.0 * PIXELS_A_POINT / 0.0254).round() as u32;
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: per_metre,
            yppu: per_metre,
            unit: png::Unit::Meter,
        }));
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        encoder.set_filter(png::Filter::NoFilter);
        let written = encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&pixels[..3 * count]));
        written.map_err(|cause| failure(&cause))?;
        Ok(bytes)
    }

    /// Writes the format that the name asks for, whole or not at all, and never over an input.
    pub fn save(&self, target: impl Into<Target>) -> Result<()> {
        let target = target.into().holding("a plot");
        let path = target.path();
        let format = ImageFormat::of(path)?;
        let mut output = Output::create(target.clone(), &self.inputs)?;
        let written = match format {
            ImageFormat::Png => output.write_all(&self.png()?),
            ImageFormat::Svg => output.write_all(self.svg.as_bytes()),
        };
        written.map_err(|cause| echosift::io::Error::system(path, cause))?;
        Ok(output.finish()?)
    }
}

/// The embedded font. The computer's own are searched only for a letter that it lacks.
struct Fonts(FontdbResolver);

const EMBEDDED: FontKey = FontKey(u64::MAX);

impl FontResolver for Fonts {
    fn select_font(&self, _: &Font) -> Option<FontKey> {
        Some(EMBEDDED)
    }

    fn select_fallback(&self, letter: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        self.0.select_fallback(letter, font, used)
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        if key == EMBEDDED {
            Some(FontData::new(dejavu::sans::regular(), 0))
        } else {
            self.0.load(key)
        }
    }
}

/// Pixels of a PNG, and cells of an embedded picture, to a point.
pub(super) const PIXELS_A_POINT: f64 = 2.0;
