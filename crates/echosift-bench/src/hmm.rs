//! The HMM stages.

use anyhow::Result;
use echosift_hmm::{
    Chain, Covariance, Discrete, Emission, Genetic, Hmm, Mixture, Multinomial, Poisson, Topology,
    Training,
};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::job::{Array, Job, spread};

/// A model and its sequences.
type Case<E> = (Hmm<E>, Array<<E as Emission>::Value>);

fn chain(job: &Job) -> Result<Chain> {
    Ok(Chain::new(job.array("start")?.values, job.array("transitions")?.values)?)
}

/// Training that never stops early, so that every contender does the same work.
fn training(job: &Job) -> Result<Training> {
    let iterations = job.count("iterations")?;
    Ok(Training { iterations, tolerance: f64::NEG_INFINITY, ..Training::default() })
}

pub fn discrete(job: &Job) -> Result<Case<Discrete>> {
    let table = job.array("emissions")?;
    let emission = Discrete::new(table.shape[1], table.values)?;
    Ok((Hmm::new(chain(job)?, emission)?, job.array("sequences")?))
}

pub fn mixture(job: &Job) -> Result<Case<Mixture>> {
    let Array { values: means, shape } = job.array("means")?;
    let (weights, variances) = (job.array("weights")?.values, job.array("variances")?.values);
    let tied = if shape[1] == 1 { Covariance::Tied } else { Covariance::TiedInState };
    let kinds = [Covariance::Diagonal, Covariance::Spherical, Covariance::Full, tied];
    let emission = Mixture::with_covariance(
        kinds[job.count("covariance")?],
        shape[1],
        shape[2],
        weights,
        means,
        variances,
    )?;
    Ok((Hmm::new(chain(job)?, emission)?, job.array("sequences")?))
}

pub fn poisson(job: &Job) -> Result<Case<Poisson>> {
    let table = job.array("rates")?;
    let emission = Poisson::new(table.shape[1], table.values)?;
    Ok((Hmm::new(chain(job)?, emission)?, job.array("sequences")?))
}

pub fn multinomial(job: &Job) -> Result<Case<Multinomial>> {
    let table = job.array("shares")?;
    let emission = Multinomial::new(table.shape[1], table.values)?;
    Ok((Hmm::new(chain(job)?, emission)?, job.array("sequences")?))
}

pub fn em<E: Emission + Clone>(job: &Job, (start, data): Case<E>) -> Result<()> {
    let (sequences, training) = (data.rows(), training(job)?);
    let run = || {
        let mut model = start.clone();
        model.fit(&sequences, &training)?;
        Ok(model)
    };
    job.time(run, |model| model.chain().transitions().to_vec())
}

pub fn forward<E: Emission>(job: &Job, (model, data): Case<E>) -> Result<()> {
    let sequences = data.rows();
    job.time(|| Ok(model.score_each(&sequences)?), |scores| vec![scores.iter().sum()])
}

pub fn viterbi<E: Emission>(job: &Job, (model, data): Case<E>) -> Result<()> {
    let sequences = data.rows();
    job.time(
        || Ok(model.decode_each(&sequences)?),
        |paths| spread(&paths.into_iter().flat_map(|path| path.states).collect::<Vec<_>>()),
    )
}

/// One trial of the detection paper: the genetic search, Baum-Welch and Viterbi.
pub fn genetic(job: &Job) -> Result<()> {
    let (data, levels, training) =
        (job.array::<u32>("sequences")?, job.count("levels")?, training(job)?);
    let (genes, generations) = (job.count("genes")?, job.count("generations")?);
    let (search, sequences) = (Genetic { genes, generations, ..Genetic::default() }, data.rows());
    let run = || {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut model = search.search(2, levels, Topology::Ergodic, &sequences, &mut random)?;
        let fit = model.fit(&sequences, &training)?;
        Ok((fit, model.decode_each(&sequences)?))
    };
    job.time(run, |(fit, _)| fit.log_likelihoods.last().copied().into_iter().collect())
}
