//! The OpenAPI document, made from the routes, so that it cannot differ from them.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::failure::Problem;
use super::route::{Kind, Parameter, Route};
use super::routes;
use super::who::API;

pub fn openapi() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for route in routes::ALL.iter().filter(|it| it.path.starts_with(API)) {
        paths[route.path][route.method().to_lowercase()] = operation(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Dispono", "version": "1" },
        "security": [{ "bearer": [] }],
        "paths": paths,
        "components": { "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } }, "schemas": schemas.definitions() },
    })
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let in_the_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_the_path = in_the_path
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let in_the_query = |it: &Parameter| json!({ "name": it.0, "in": "query", "required": it.1 == Kind::Required, "schema": schema_of(it) });
    let content = |schema: Value| json!({ "application/json": { "schema": schema } });
    let refusal = json!({ "type": "object", "properties": { "error": schemas.subschema_for::<Problem>() } });
    let mut operation = json!({
        "summary": route.summary,
        "x-open-to": route.who.names(),
        "parameters": Vec::from_iter(in_the_path.chain(route.parameters.iter().filter(|_| !route.is_a_post).map(in_the_query))),
        "responses": {
            "200": { "description": "Done. Any `notes` say what was refused on the way, or is worth a look." },
            "default": { "description": "Refused, or not finished.", "content": content(refusal) },
        },
    });
    if let Some(result) = route.result {
        operation["responses"]["200"]["content"] = content(result(schemas).into());
    }
    if route.is_a_post {
        let properties = Map::from_iter(route.parameters.iter().map(|it| (it.0.to_owned(), schema_of(it))));
        let required =
            Vec::from_iter(route.parameters.iter().filter(|it| it.1 == Kind::Required).map(|it| it.0));
        let body = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
        operation["requestBody"] = json!({ "content": content(body) });
        operation["responses"]["202"] =
            json!({ "description": "Still at work. `Location` says where the result will be." });
    }
    operation
}

fn schema_of((_, kind, description): &Parameter) -> Value {
    let mut schema = match kind {
        Kind::Text | Kind::Required => json!({ "type": "string" }),
        Kind::Flag => json!({ "type": "boolean" }),
        Kind::Number => json!({ "type": "integer" }),
        Kind::Texts => json!({ "type": "array", "items": { "type": "string" } }),
        Kind::Objects => json!({ "type": "array", "items": { "type": "object" } }),
    };
    schema["description"] = (*description).into();
    schema
}
