//! From the examples that are listed to the queries of a search.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use echosift_io::{Audio, ReadOptions};
use echosift_simd::quantile_of;
use rayon::prelude::*;

use super::sources::{Listed, Unnamed, list};
use super::tightened;
use crate::detect::DetectOptions;
use crate::likeness::{
    Bounds, Embedding, Origin, Query, THUMBNAIL, each_excerpt, evenly, patch, thumbnail,
};
use crate::{Error, Result, Span};

/// The length of an example that is only a point in time, in seconds.
const POINT_S: f64 = 1.0;
/// Examples are sought together if their bands share this much of what either covers.
const ONE_FAMILY: f64 = 0.3;
/// Sounds are sought up to this many times shorter or longer than the examples.
const LENGTHS: f64 = 3.0;
/// The examples by which a candidate is aligned.
const MOST_THUMBNAILS: usize = 32;

/// The examples of a search, listened to and ready for any number of recordings.
#[derive(PartialEq)]
pub struct Examples {
    pub(super) families: Vec<Family>,
    /// The tables and recordings that they came from.
    pub(crate) files: Vec<PathBuf>,
}

/// Examples in one band, which share a detection.
#[derive(Debug, PartialEq)]
pub(super) struct Family {
    band: Span,
    /// The lengths of the examples: the least, the median and the greatest, but for a few.
    seconds: [f64; 3],
    pub thumbnails: Vec<[f32; THUMBNAIL]>,
    /// One for each label.
    pub queries: Vec<(Option<String>, Query)>,
}

impl fmt::Debug for Examples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.families.fmt(f)
    }
}

impl Family {
    pub fn around(sounds: &[Bounds]) -> Self {
        let of = |value: fn(&Bounds) -> f64, share| quantile_of(sounds.iter().map(value), share);
        let band = Span { low: of(|it| it.low_hz, 0.3), high: of(|it| it.high_hz, 0.7) };
        let seconds = [0.1, 0.5, 0.9].map(|share| of(|it| it.seconds(), share));
        Self { band, seconds, thumbnails: Vec::new(), queries: Vec::new() }
    }

    /// The box in which a sound is compared: the family's band, and at least its usual length.
    pub fn view(&self, sound: Bounds) -> Bounds {
        let seconds = sound.seconds().clamp(self.seconds[1], self.seconds[2]);
        Bounds { low_hz: self.band.low, high_hz: self.band.high, ..sound.lasting(seconds) }
    }

    pub fn searched_band(&self) -> Span {
        let more = (self.band.width() / 4.0).max(self.band.high / 20.0);
        Span { low: (self.band.low - more).max(self.band.low / 1.25), high: self.band.high + more }
    }

    pub fn searched_duration(&self) -> Span {
        Span { low: self.seconds[0] / LENGTHS, high: self.seconds[2] * LENGTHS }
    }
}

/// How much of what either band covers is in both.
fn band_overlap(a: &Bounds, b: &Bounds) -> f64 {
    let [a, b] = [a, b].map(|it| it.shown_at(1e9));
    (a.high_hz.min(b.high_hz) - a.low_hz.max(b.low_hz))
        / (a.high_hz.max(b.high_hz) - a.low_hz.min(b.low_hz))
}

/// The examples, with the means to hear them.
struct Sounds<'a> {
    listed: Vec<Listed>,
    unnamed: Unnamed<'a>,
    read: &'a ReadOptions,
}

impl Sounds<'_> {
    /// What `hear` makes of each of `sounds`, which are places among the examples with their bounds.
    /// It gets them within the samples, and how far they were moved.
    fn each<T: Send>(
        &self,
        sounds: &[(usize, Bounds)],
        hear: impl Fn(&Audio, Bounds, f64) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let one = |&(place, bounds): &(usize, Bounds)| {
            let origin = match (&self.listed[place].path, self.unnamed) {
                (Some(path), _) => Origin::File(path, self.read),
                (None, Unnamed::Memory(samples)) => Origin::Memory(samples),
                (None, Unnamed::Inputs(_)) => unreachable!("an example among files has its own"),
            };
            let visit = |audio: &Audio, sounds: &[(usize, Bounds)]| {
                Ok(vec![hear(audio, sounds[0].1, bounds.middle_s() - sounds[0].1.middle_s())?])
            };
            Ok(each_excerpt(origin, &[bounds], visit)?.remove(0))
        };
        sounds.par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
    }

    /// Each example's own bounds. Rows that a detector found have them already.
    fn bounds(&self, band: Option<Span>) -> Result<Vec<Bounds>> {
        let given = |listed: &Listed| {
            let own = Bounds::from(&listed.event);
            let own = if own.seconds() > 0.0 { own } else { own.lasting(POINT_S) };
            band.filter(|_| listed.event.high_hz.is_none()).map_or(own, |band| Bounds {
                low_hz: band.low,
                high_hz: band.high,
                ..own
            })
        };
        let mut all: Vec<Bounds> = self.listed.iter().map(given).collect();
        let is_drawn = |&(place, own): &(usize, Bounds)| {
            self.listed[place].event.snr_db.is_none() || own.high_hz.is_infinite()
        };
        let drawn: Vec<_> = all.iter().copied().enumerate().filter(is_drawn).collect();
        let tight = self.each(&drawn, |audio, drawn, moved_s| {
            // A band that was given is the one to search. A faint example shows only a part of it.
            let sound = tightened(audio, drawn)?;
            let Bounds { low_hz, high_hz, .. } =
                if drawn.high_hz.is_finite() { drawn.held_at(audio.rate) } else { sound };
            Ok(Bounds { low_hz, high_hz, ..sound.shifted(moved_s) })
        })?;
        drawn.iter().zip(tight).for_each(|((place, _), bounds)| all[*place] = bounds);
        Ok(all)
    }

    /// The family of the wanted examples at `members`. The unwanted ones in its band count against it.
    fn family(&self, members: &[usize], bounds: &[Bounds]) -> Result<Family> {
        let mut family =
            Family::around(&Vec::from_iter(members.iter().map(|&place| bounds[place])));
        let views: Vec<_> =
            members.iter().map(|&place| (place, family.view(bounds[place]))).collect();
        let patches = self.each(&views, |audio, view, _| Ok((patch(audio, view), audio.rate)))?;
        family.thumbnails =
            evenly(&patches, MOST_THUMBNAILS).into_iter().map(|it| thumbnail(&it.0)).collect();
        let embed = |(&place, (patch, rate)): (&usize, &(Vec<_>, f64))| {
            Embedding::of(&[(patch, bounds[place])], *rate).remove(0)
        };
        let wanted: Vec<Embedding> = members.iter().zip(&patches).map(embed).collect();

        let band = family.searched_band();
        let counts_against = |place: &usize| {
            !self.listed[*place].wanted
                && bounds[*place].low_hz < band.high
                && bounds[*place].high_hz > band.low
        };
        let rivals: Vec<_> = (0..bounds.len())
            .filter(counts_against)
            .map(|place| (place, family.view(bounds[place])))
            .collect();
        let mut unwanted =
            self.each(&rivals, |audio, view, _| Ok(family.embed(audio, &[view]).remove(0).0))?;
        unwanted
            .iter_mut()
            .zip(&rivals)
            .for_each(|(it, (place, _))| it.size = bounds[*place].logarithms());

        let label = |place: usize| &self.listed[place].event.label;
        let labels: BTreeSet<_> = members.iter().map(|&place| label(place)).collect();
        for &own in &labels {
            let wanted = members.iter().zip(&wanted).filter(|(place, _)| label(**place) == own);
            // A row that was rejected as one call may well be another.
            let is_rival = |place: usize| label(place) == own || !labels.contains(label(place));
            let unwanted = rivals.iter().zip(&unwanted).filter(|((place, _), _)| is_rival(*place));
            family
                .queries
                .push((own.clone(), Query::new(wanted.map(|it| it.1), unwanted.map(|it| it.1))));
        }
        Ok(family)
    }
}

impl Examples {
    /// Listens to the examples that `options.like` names.
    pub(crate) fn load(
        options: &DetectOptions,
        unnamed: Unnamed<'_>,
        read: &ReadOptions,
    ) -> Result<Self> {
        let mut listed = Vec::new();
        for source in &options.like {
            listed.extend(list(source, options.audio.as_deref(), unnamed, read)?);
        }
        if !listed.iter().any(|it| it.wanted) {
            let cause = "no row is accepted, so there is nothing to look for; give the first examples too, with another `like`";
            return Err(Error::Data(cause.into()).in_file(&options.like[0]));
        }
        let sounds = Sounds { listed, unnamed, read };
        let bounds = sounds.bounds(options.band)?;

        // A label is sought in one band. Examples without one may be of any sounds.
        let mut sorts = BTreeMap::<_, Vec<usize>>::new();
        for (place, listed) in sounds.listed.iter().enumerate().filter(|(_, it)| it.wanted) {
            sorts.entry(listed.event.label.as_ref().ok_or(place)).or_default().push(place);
        }
        let outline = |members: &[usize]| {
            Family::around(&Vec::from_iter(members.iter().map(|&at| bounds[at])))
                .view(bounds[members[0]])
        };
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for sort in sorts.into_values() {
            match groups
                .iter_mut()
                .find(|group| band_overlap(&outline(group), &outline(&sort)) > ONE_FAMILY)
            {
                Some(group) => group.extend(sort),
                None => groups.push(sort),
            }
        }
        let families =
            groups.iter().map(|members| sounds.family(members, &bounds)).collect::<Result<_>>()?;
        let recordings: BTreeSet<_> = sounds.listed.into_iter().filter_map(|it| it.path).collect();
        let tables = options.like.iter().filter(|source| source.is_file()).cloned();
        Ok(Self { families, files: tables.chain(recordings).collect() })
    }
}
