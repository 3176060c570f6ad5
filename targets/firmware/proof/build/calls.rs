//! For each public function, a `fn()` that calls it with opaque arguments.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, FnArg, Generics, ImplItem, Item, ItemImpl, Lifetime, PathArguments,
    Signature, Token, Type, TypeParamBound, parse_quote,
};

use crate::sources::{Module, is_public};

/// `core::fmt` can panic by itself. `Drop` is reached by dropping each result, and the rest by
/// making each call.
const LEFT_OUT: [&str; 8] = [
    "Debug",
    "Deref",
    "Display",
    "Drop",
    "Error",
    "Format",
    "Future",
    "Operation",
];

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// Every function and method that is written out in the source.
pub(crate) fn operations(module: &Module) -> Vec<TokenStream> {
    let free = module.items.iter().filter_map(|item| match item {
        Item::Fn(item) if is_public(&item.vis) && is_compiled(&item.attrs) => {
            Some(call(module, None, &item.sig))
        }
        _ => None,
    });
    let methods = members(module).filter_map(|(block, member)| match member {
        ImplItem::Fn(item)
            if (block.trait_.is_some() || is_public(&item.vis)) && is_compiled(&item.attrs) =>
        {
            Some(call(module, Some(block), &item.sig))
        }
        _ => None,
    });
    free.chain(methods).collect()
}

/// The getters and setters that `fields! { pub get, set: ... }` makes.
pub(crate) fn accessors(module: &Module) -> Vec<TokenStream> {
    let mut calls = Vec::new();
    for (block, member) in members(module) {
        let ImplItem::Macro(item) = member else {
            continue;
        };
        let tokens: Vec<_> = item.mac.tokens.clone().into_iter().collect();
        for window in tokens.windows(4) {
            if let [
                TokenTree::Ident(keyword),
                TokenTree::Ident(get),
                TokenTree::Punct(_),
                TokenTree::Ident(set),
            ] = window
                && keyword == "pub"
            {
                calls.push(call(module, Some(block), &parse_quote!(fn #get(&self))));
                calls.push(call(
                    module,
                    Some(block),
                    &parse_quote!(fn #set(&mut self, _: _)),
                ));
            }
        }
    }
    calls
}

/// Whether an item is there when every feature but logging and `alloc` is on.
pub(crate) fn is_compiled(attributes: &[Attribute]) -> bool {
    let conditions = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    !conditions
        .map(|condition| condition.meta.to_token_stream().to_string())
        .any(|condition| {
            ["not", "test", "\"alloc\"", "\"defmt\"", "\"log\""]
                .iter()
                .any(|word| condition.contains(word))
        })
}

fn members(module: &Module) -> impl Iterator<Item = (&ItemImpl, &ImplItem)> {
    let blocks = module.items.iter().filter_map(|item| match item {
        Item::Impl(block) if is_compiled(&block.attrs) && is_reachable(module, block) => {
            Some(block)
        }
        _ => None,
    });
    blocks.flat_map(|block| block.items.iter().map(move |member| (block, member)))
}

fn is_reachable(module: &Module, block: &ItemImpl) -> bool {
    if block
        .generics
        .to_token_stream()
        .to_string()
        .contains("Operation")
    {
        return false;
    }
    let (implemented, owner) = (
        block.trait_.as_ref().map(|(_, path, _)| path),
        &block.self_ty,
    );
    !quote!(#implemented #owner)
        .into_iter()
        .any(|token| match token {
            TokenTree::Ident(name) => {
                module.hides(&name)
                    || (implemented.is_some() && LEFT_OUT.iter().any(|out| name == out))
            }
            _ => false,
        })
}

fn call(module: &Module, block: Option<&ItemImpl>, signature: &Signature) -> TokenStream {
    let name = &signature.ident;
    let (callee, owner) = match block {
        None => (quote!(#name), None),
        Some(ItemImpl {
            self_ty, trait_, ..
        }) => {
            let implemented = trait_.as_ref().map(|(_, path, _)| quote!(as #path));
            (quote!(<#self_ty #implemented>::#name), Some(self_ty))
        }
    };
    let aliases = block
        .map(|block| &block.generics)
        .into_iter()
        .chain([&signature.generics])
        .flat_map(aliases);
    let explicit = signature
        .generics
        .type_params()
        .map(|parameter| &parameter.ident);
    let arguments = signature.inputs.iter().map(argument);
    let returns = signature.output.to_token_stream().to_string();
    let consume = if returns.starts_with("-> impl Iterator") {
        quote!(drain)
    } else if returns.starts_with("-> Call <") {
        quote!((|call: Call<_, Opaque>| consume(call.wait(&mut Opaque))))
    } else {
        quote!(consume)
    };
    let owner = owner.to_token_stream().to_string();
    let owner: String = owner.chars().filter(char::is_ascii_alphanumeric).collect();
    let (wrapper, path) = (format_ident!("call_{owner}_{name}"), module.path());
    let mut body: Block = parse_quote!({
        use #path::*;
        #(#aliases)*
        fn #wrapper() {
            #consume(#callee::<#(#explicit),*>(#(#arguments),*));
        }
        #wrapper as fn()
    });
    ForEver.visit_block_mut(&mut body);
    body.into_token_stream()
}

/// Makes each named lifetime `'static`.
struct ForEver;

impl VisitMut for ForEver {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident != "_" {
            *lifetime = parse_quote!('static);
        }
    }
}

fn aliases(generics: &Generics) -> impl Iterator<Item = TokenStream> {
    let types = generics.type_params().map(|parameter| {
        let (name, stand_in) = (&parameter.ident, stand_in(&parameter.bounds));
        quote!(type #name = #stand_in;)
    });
    let constants = generics.const_params().map(|parameter| {
        let (name, kind) = (&parameter.ident, &parameter.ty);
        quote!(const #name: #kind = 2;)
    });
    types.chain(constants)
}

/// The compiler infers each argument's type, unless that has an `impl Trait` in it.
fn argument(input: &FnArg) -> TokenStream {
    struct Substitute(bool);

    impl VisitMut for Substitute {
        fn visit_type_mut(&mut self, kind: &mut Type) {
            match kind {
                Type::ImplTrait(opaque) => (*kind, self.0) = (stand_in(&opaque.bounds), true),
                _ => visit_mut::visit_type_mut(self, kind),
            }
        }
    }

    let FnArg::Typed(input) = input else {
        return quote!(any());
    };
    let (mut kind, mut substitute) = (input.ty.clone(), Substitute(false));
    substitute.visit_type_mut(&mut kind);
    if substitute.0 {
        quote!(any::<#kind>())
    } else {
        quote!(any())
    }
}

/// The type that is used where any with these bounds would do. A new trait of the core's needs an
/// implementation for `Opaque` in `src/opaque.rs`.
fn stand_in(bounds: &Bounds) -> Type {
    let first = bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    let Some(bound) = first else {
        return parse_quote!(Opaque);
    };
    match (bound.ident.to_string().as_str(), &bound.arguments) {
        ("AsMut" | "AsRef" | "Borrow" | "BorrowMut", PathArguments::AngleBracketed(of)) => {
            let of = &of.args;
            parse_quote!(&'static mut #of)
        }
        ("FnMut" | "FnOnce", PathArguments::Parenthesized(of)) => parse_quote!(fn #of),
        ("Iterator", _) => parse_quote!(&'static mut dyn #bound),
        ("Into", PathArguments::AngleBracketed(of)) => {
            let of = &of.args;
            parse_quote!(#of)
        }
        ("Attribute", _) => parse_quote!(mad_core::attr::NodeInfo),
        ("Wrapper", _) => parse_quote!(proof::opaque::Wrapping),
        ("Record", _) => parse_quote!(mad_core::sa::NodeRecord),
        _ => parse_quote!(Opaque),
    }
}
