//! Limits, and properties that hold for any template.
