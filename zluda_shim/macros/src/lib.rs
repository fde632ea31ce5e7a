//! The attribute that turns a Rust function into an entry point of `libcuda.so.1`.

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// Exports `fn cuName(arguments) -> Result` under its own name, through `api::edge::call`.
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
    let (prefix, suffix) = match entry_points(options, function.clone()) {
        Ok(entries) => ("#[allow(non_snake_case, clippy::too_many_arguments)]", entries),
        Err(problem) => ("", format!("compile_error!({problem:?});")),
    };
    let parse = |text: &str| text.parse::<TokenStream>().unwrap_or_default();
    [parse(prefix), function, parse(&suffix)].into_iter().collect()
}

struct Parameter {
    name: String,
    ty: String,
}

fn entry_points(options: TokenStream, function: TokenStream) -> Result<String, String> {
    let (name, parameters) = signature(function)?;
    let mut needs_init = true;
    let mut symbols = vec![(name.clone(), "Legacy", true)];
    for option in options.to_string().split(',').map(str::trim).filter(|text| !text.is_empty()) {
        match option.split_once('=').map(|(key, value)| (key.trim(), value.trim().to_owned())) {
            None if option == "before_init" => needs_init = false,
            Some(("also", symbol)) => symbols.push((symbol, "Legacy", true)),
            Some(("per_thread", symbol)) => symbols.push((symbol, "PerThread", true)),
            Some(("synchronous", symbol)) => symbols.push((symbol, "Legacy", false)),
            Some(("synchronous_per_thread", symbol)) => symbols.push((symbol, "PerThread", false)),
            _ => return Err(format!("unknown option `{option}`")),
        }
    }

    let entry_point = |(symbol, default, takes_stream): &(String, &str, bool)| {
        let [mut declared, mut received, mut passed, mut traced] = [const { String::new() }; 4];
        for Parameter { name, ty } in &parameters {
            let (in_c, value) = match ty.replace(' ', "").as_str() {
                "DefaultStream" => (None, format!("DefaultStream::{default}")),
                "Option<CUstream>" if *takes_stream => (Some("CUstream"), format!("Some({name})")),
                "Option<CUstream>" => (None, "None".into()),
                _ => (Some(ty.as_str()), name.clone()),
            };
            passed += &format!("{value},");
            if let Some(ty) = in_c {
                declared += &format!("{name}: {ty},");
                traced += &format!("({name:?}, &{name}),");
                received += &format!("{name},");
            }
        }
        let call = format!("crate::api::edge::call({symbol:?}, {needs_init}, || {name}({passed}))");
        // Tracing takes the arguments' addresses, which would keep them out of registers.
        format!(
            "#[allow(clippy::too_many_arguments)]
            const _: () = {{
                #[unsafe(export_name = {symbol:?})]
                unsafe extern \"C\" fn entry({declared}) -> u32 {{
                    if crate::log::traces_calls() {{ traced({received}) }} else {{ {call} }}
                }}

                #[cold]
                #[inline(never)]
                extern \"C\" fn traced({declared}) -> u32 {{
                    crate::api::edge::traced({symbol:?}, &[{traced}], &|| {call})
                }}
            }};"
        )
    };
    Ok(symbols.iter().map(entry_point).collect())
}

fn signature(function: TokenStream) -> Result<(String, Vec<Parameter>), String> {
    let mut tokens = function.into_iter().skip_while(|token| token.to_string() != "fn").skip(1);
    let (Some(TokenTree::Ident(name)), Some(TokenTree::Group(list))) =
        (tokens.next(), tokens.next())
    else {
        return Err("expected a function without generic parameters".into());
    };
    if list.delimiter() != Delimiter::Parenthesis {
        return Err("expected a parameter list".into());
    }
    let tokens: Vec<_> = list.stream().into_iter().collect();
    let parameters = tokens
        .split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','))
        .filter(|tokens| !tokens.is_empty())
        .map(|tokens| match tokens {
            [TokenTree::Ident(name), TokenTree::Punct(_), ty @ ..] => Ok(Parameter {
                name: name.to_string(),
                ty: ty.iter().cloned().collect::<TokenStream>().to_string(),
            }),
            _ => Err("expected `name: Type`, with no comma in the type".to_owned()),
        });
    Ok((name.to_string(), parameters.collect::<Result<_, _>>()?))
}
