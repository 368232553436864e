//! The printed names of an enum's variants.

use heck::{ToKebabCase, ToShoutySnakeCase, ToSnakeCase};
use syn::ext::IdentExt;
use syn::{Attribute, Error, LitStr, Result, Variant};

/// The name of each variant, as the attributes called `attribute` set it.
pub fn printed(
    attribute: &str,
    on_enum: &[Attribute],
    variants: &[&Variant],
) -> Result<Vec<String>> {
    let [rename_all, prefix] = options(attribute, on_enum, ["rename_all", "prefix"])?;
    let recase = rename_all.as_ref().map_or(Ok(str::to_owned as Recase), case)?;
    let prefix = prefix.as_ref().map(LitStr::value).unwrap_or_default();

    let mut names = Vec::new();
    for variant in variants {
        let name = match options(attribute, &variant.attrs, ["name"])? {
            [Some(name)] => name.value(),
            [None] => format!("{prefix}{}", recase(&variant.ident.unraw().to_string())),
        };
        if names.contains(&name) {
            let message = format!("another variant already has the name `{name}`");
            return Err(Error::new(variant.ident.span(), message));
        }
        names.push(name);
    }
    Ok(names)
}

type Recase = fn(&str) -> String;

fn case(name: &LitStr) -> Result<Recase> {
    match name.value().as_str() {
        "SCREAMING_SNAKE_CASE" => Ok(str::to_shouty_snake_case),
        "snake_case" => Ok(str::to_snake_case),
        "kebab-case" => Ok(str::to_kebab_case),
        _ => {
            let message = r#"expected "SCREAMING_SNAKE_CASE", "snake_case" or "kebab-case""#;
            Err(Error::new(name.span(), message))
        }
    }
}

/// The value given for each of `keys` in `#[attribute(key = "value")]`.
fn options<const N: usize>(
    attribute: &str,
    attributes: &[Attribute],
    keys: [&str; N],
) -> Result<[Option<LitStr>; N]> {
    let mut values = [const { None }; N];
    for ours in attributes.iter().filter(|candidate| candidate.path().is_ident(attribute)) {
        ours.parse_nested_meta(|option| {
            let Some(at) = keys.iter().position(|key| option.path.is_ident(key)) else {
                return Err(option.error(format!("expected `{}`", keys.join("` or `"))));
            };
            values[at] = Some(option.value()?.parse()?);
            Ok(())
        })?;
    }
    Ok(values)
}
