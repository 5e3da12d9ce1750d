//! Small changes for the tests of this pipeline.
