//! Full covariances and counts, and the two steps of training by themselves.

use echosift_hmm::{
    Chain, Covariance, Discrete, Hmm, Mixture, Multinomial, Poisson, Statistics, Supplied,
    Topology, Training,
};
use rand::RngExt;

use crate::inference::check;
use crate::models::*;
use crate::reference::{Exact, recursions, weighted_densities};

/// Each matrix is a diagonal one plus the outer product of a random vector.
fn correlated(
    shape: (usize, usize, usize),
    topology: Topology,
    random: &mut Generator,
) -> Hmm<Mixture> {
    let (model, (_, components, size)) = (mixture(shape, 1.0, topology, random), shape);
    let like = model.emission().converted(Covariance::Full).unwrap();
    let mut matrices = like.variances().to_vec();
    for matrix in matrices.chunks_mut(size * size) {
        let vector: Vec<f64> = (0..size).map(|_| random.random_range(-1.0..1.0)).collect();
        (0..size * size).for_each(|at| matrix[at] += vector[at / size] * vector[at % size]);
    }
    let (weights, means) = (like.weights().to_vec(), like.means().to_vec());
    let emission =
        Mixture::with_covariance(Covariance::Full, components, size, weights, means, matrices);
    Hmm::new(model.chain().clone(), emission.unwrap()).unwrap()
}

fn posteriors<E: Exact>(model: &Hmm<E>, sequences: &[Vec<E::Value>]) -> Vec<f64> {
    let each =
        |sequence: &Vec<_>| recursions(model.chain(), &model.emission().logs(sequence)).posteriors;
    sequences.iter().flat_map(each).collect()
}

#[test]
fn full_covariances_agree_with_the_textbook() {
    let random = &mut generator(1);
    for (shape, topology) in
        [(1, 1, 1), (2, 3, 2), (7, 1, 9)].into_iter().flat_map(|it| TOPOLOGIES.map(|t| (it, t)))
    {
        let model = correlated(shape, topology, random);
        let sequences = samples(&model, ragged(), random);
        check(&model, &sequences);

        let (emission, values, (_, components, size)) =
            (model.emission(), sequences.concat(), shape);
        let (logs, terms) = (emission.logs(&values), weighted_densities(emission, &values));
        let (posteriors, gaussians) = (posteriors(&model, &sequences), emission.weights().len());
        let (mut sums, mut squares) =
            (vec![0.0; gaussians * size], vec![0.0; gaussians * size * size]);
        for (at, term) in terms.iter().enumerate() {
            let share = posteriors[at / components] * (term - logs[at / components]).exp();
            let (frame, first) = (&values[at / gaussians * size..], at % gaussians * size);
            let offset = |d: usize| f64::from(frame[d]) - emission.means()[first + d];
            for i in 0..size {
                sums[first + i] += share * offset(i);
                (0..size)
                    .for_each(|j| squares[(first + i) * size + j] += share * offset(i) * offset(j));
            }
        }
        let found = model.expect(&sequences).unwrap().1;
        assert_close(&found.sums, &sums, 1e-4);
        assert_close(&found.squares, &squares, 1e-4);
    }
}

#[test]
fn every_kind_of_covariance_gains_in_training_and_is_stored() {
    use Covariance::*;
    let random = &mut generator(2);
    let truth = correlated((3, 2, 4), Topology::Ergodic, random);
    let sequences = samples(&truth, ragged(), random);
    let start = Mixture::kmeans(3, 2, 4, &sequences, random).unwrap();
    for (covariance, distinct) in
        [(Spherical, 6), (Diagonal, 24), (Tied, 10), (TiedInState, 30), (Full, 60)]
    {
        let mut model =
            Hmm::new(truth.chain().clone(), start.converted(covariance).unwrap()).unwrap();
        let fit =
            model.fit(&sequences, &Training { iterations: 8, ..Training::default() }).unwrap();
        // The first step is the one that ties them.
        assert!(fit.log_likelihoods[1..].is_sorted(), "{covariance:?}");
        let values = model.emission().variances().iter().map(|value| value.to_bits());
        assert_eq!(values.collect::<std::collections::HashSet<_>>().len(), distinct);
        let stored = serde_json::to_string(&model).unwrap();
        assert_eq!(stored.contains("covariance"), covariance != Diagonal);
        assert_eq!(serde_json::from_str::<Hmm<Mixture>>(&stored).unwrap(), model);
    }
}

fn check_counts<E: Exact<Value = f32>>(model: &Hmm<E>, size: usize, random: &mut Generator) {
    let (sequences, states) = (samples(model, ragged(), random), model.chain().states());
    check(model, &sequences);
    let mut sums = vec![0.0; states * size];
    for (row, frame) in
        posteriors(model, &sequences).chunks(states).zip(sequences.concat().chunks(size))
    {
        (0..sums.len()).for_each(|at| sums[at] += row[at / size] * f64::from(frame[at % size]));
    }
    assert_close(&model.expect(&sequences).unwrap().1.sums, &sums, 1e-4);
    for count in [-1.0, 0.5, f32::NAN, 2e7] {
        assert!(model.score(&vec![count; size]).is_err());
    }
}

#[test]
fn counts_agree_with_the_textbook() {
    let random = &mut generator(3);
    for (states, size, least) in [(2, 1, 1020.0), (5, 11, 0.1)] {
        for topology in TOPOLOGIES {
            let chain = Chain::random(states, topology, 0.0, random).unwrap();
            let rates = (0..states * size).map(|_| least + random.random_range(0.0..9.0)).collect();
            let emission = Poisson::new(size, rates).unwrap();
            check_counts(&Hmm::new(chain.clone(), emission).unwrap(), size, random);
            let table = Discrete::random(states, size + 1, random).unwrap();
            let emission = Multinomial::new(size + 1, table.probabilities().into()).unwrap();
            check_counts(&Hmm::new(chain, emission.with_trials(20)).unwrap(), size + 1, random);
        }
    }
}

#[test]
fn the_two_steps_make_an_iteration_whoever_supplies_the_likelihoods() {
    let random = &mut generator(4);
    let mut stepped = correlated((3, 2, 2), Topology::Ergodic, random);
    let (mut fitted, sequences) = (stepped.clone(), samples(&stepped, ragged(), random));
    let logs: Vec<_> = sequences.iter().map(|it| stepped.log_likelihoods(it).unwrap()).collect();
    let mut supplied = Hmm::new(stepped.chain().clone(), Supplied { states: 3 }).unwrap();
    let once = &Training { iterations: 1, ..Training::default() };
    fitted.fit(&sequences, once).unwrap();
    supplied.fit(&logs, once).unwrap();
    stepped.maximise(stepped.expect(&sequences).unwrap().1, once).unwrap();
    assert_eq!(stepped, fitted);
    assert_close(supplied.chain().transitions(), fitted.chain().transitions(), 1e-5);
    assert!(stepped.maximise(Statistics::default(), once).is_err());
}

#[test]
fn a_matrix_that_is_no_covariance_is_refused() {
    for matrix in [[1.0, 2.0, 2.0, 1.0], [1.0, 0.5, 0.0, 1.0], [1.0, 1.0, 1.0, 1.0], [f64::NAN; 4]]
    {
        let made = Mixture::with_covariance(
            Covariance::Full,
            1,
            2,
            vec![1.0],
            vec![0.0; 2],
            matrix.into(),
        );
        assert!(made.is_err(), "{matrix:?}");
    }
}
