//! The Rust bindings that are generated from `wit/provider.wit`. The crate root re-exports the
//! types that adapters need.

#![allow(missing_docs, clippy::too_many_arguments)]

wit_bindgen::generate!({
    world: "adapter",
    path: "wit",
    pub_export_macro: true,
    export_macro_name: "export_guest",
    additional_derives: [PartialEq],
});
