//! The attribute that turns a Rust function into an entry point of `libcuda.so.1`.

use c_edge_exports::{Export, Symbol};
use proc_macro::TokenStream;
use quote::{ToTokens, quote};
use syn::{FnArg, ItemFn, PatType, Signature, parse_macro_input};

/// Exports `fn cuName(arguments) -> Result` under its own name, through `c_edge::entry_point!`.
/// The function stays callable from Rust. Options, separated by commas:
///
/// - `before_init`: may be called before `cuInit`, and after exit has begun.
/// - `also = cuOther`: a further symbol with the same signature and meaning.
/// - `per_thread = cuName_ptsz`: a symbol for which stream 0 is the calling thread's stream.
/// - `synchronous = cuName`, `synchronous_per_thread = cuName_ptds`: symbols that take no stream.
///
/// A parameter of type `DefaultStream` is not part of the C signature: it tells the function which
/// of its symbols was called. One of type `Option<CUstream>` is a `CUstream` in C, or `None` for the
/// symbols that lack it.
#[proc_macro_attribute]
pub fn export(options: TokenStream, function: TokenStream) -> TokenStream {
    let export = parse_macro_input!(options as Export);
    let function = parse_macro_input!(function as ItemFn);
    let entry_points = export
        .symbols(&function.sig.ident)
        .map(|symbol| entry_point(&function.sig, symbol, !export.before_init));
    quote! {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #function
        #(#entry_points)*
    }
    .into()
}

fn entry_point(function: &Signature, symbol: Symbol, needs_init: bool) -> impl ToTokens {
    let (mut declared, mut passed) = (Vec::new(), Vec::new());
    for parameter in &function.inputs {
        let FnArg::Typed(PatType { pat: name, ty, .. }) = parameter else {
            return syn::Error::new_spanned(parameter, "a method cannot be exported")
                .to_compile_error();
        };
        let (in_c, value) = match ty.to_token_stream().to_string().replace(' ', "").as_str() {
            "DefaultStream" if symbol.per_thread => (None, quote!(DefaultStream::PerThread)),
            "DefaultStream" => (None, quote!(DefaultStream::Legacy)),
            "Option<CUstream>" if symbol.synchronous => (None, quote!(None)),
            "Option<CUstream>" => (Some(quote!(#name: CUstream)), quote!(Some(#name))),
            _ => (Some(quote!(#name: #ty)), quote!(#name)),
        };
        declared.extend(in_c);
        passed.push(value);
    }
    let (symbol, function) = (symbol.name.to_string(), &function.ident);
    quote! {
        const _: () = {
            ::c_edge::entry_point!(
                #symbol, needs_init: #needs_init,
                #[unsafe(export_name = #symbol)] (#(#declared),*) => #function(#(#passed),*)
            );
        };
    }
}
