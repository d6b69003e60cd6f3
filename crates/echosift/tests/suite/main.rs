//! Tests of the library through its public interface, a module a topic.

mod score;
mod simulate;
