//! OpenID Connect: signing in with a code and PKCE, and checking bearer tokens.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreIdTokenVerifier,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IdTokenClaims,
    IssuerUrl, JsonWebTokenType, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::console::{About, Network, Oidc, Service};
use crate::base::{Actor, Error, Moment, Person, Result, locked};

const SECRET_VARIABLE: &str = "DISPONO_OIDC_SECRET";
const TIME_TO_ANSWER: Duration = Duration::from_secs(15);
const TIME_TO_SIGN_IN: Duration = Duration::from_mins(15);
const MOST_SIGN_INS: usize = 20_000;
/// The issuer's keys are fetched again after the first time or, for a token that none of them signed, the second.
const KEYS_LAST: [Duration; 2] = [Duration::from_mins(15), Duration::from_secs(10)];
const TOKEN_TYPES: [&str; 3] = ["at+jwt", "jwt", "jose"];
/// For an issuer whose clock is ahead.
const LEEWAY_SECONDS: i64 = 60;
/// None that is keyed by the client's own secret.
const ALGORITHMS: [CoreJwsSigningAlgorithm; 6] = {
    use CoreJwsSigningAlgorithm::{
        EcdsaP256Sha256, EcdsaP384Sha384, EdDsa, RsaSsaPkcs1V15Sha256, RsaSsaPkcs1V15Sha512, RsaSsaPssSha256,
    };
    [RsaSsaPkcs1V15Sha256, RsaSsaPkcs1V15Sha512, RsaSsaPssSha256, EcdsaP256Sha256, EcdsaP384Sha384, EdDsa]
};

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Token = IdToken<Further, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;
type Claims = IdTokenClaims<Further, CoreGenderClaim>;

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Further {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl AdditionalClaims for Further {}

pub struct Issuer {
    settings: Oidc,
    redirect: RedirectUrl,
    network: Network,
    metadata: Mutex<Option<(CoreProviderMetadata, Instant)>>,
    /// By their `state`.
    sign_ins: Mutex<HashMap<String, SignIn>>,
}

struct SignIn {
    began: Instant,
    verifier: PkceCodeVerifier,
    nonce: Nonce,
    page: String,
}

impl Issuer {
    pub fn new(settings: Oidc, origin: &str) -> Result<Self> {
        let redirect = RedirectUrl::new(format!("{origin}/signed-in")).map_err(Error::input)?;
        Ok(Self {
            settings,
            redirect,
            network: Network::new()?,
            metadata: Mutex::default(),
            sign_ins: Mutex::default(),
        })
    }

    /// Returns where to send the browser, and the state that it must bring back. `page` is where it is bound.
    pub async fn begin(&self, page: &str) -> Result<(String, String)> {
        let (client, (challenge, verifier)) =
            (self.client(KEYS_LAST[0]).await?, PkceCodeChallenge::new_random_sha256());
        let scopes = self.settings.scopes.clone().unwrap_or(vec!["profile".into(), "email".into()]);
        let request = client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            CsrfToken::new_random,
            Nonce::new_random,
        );
        let (url, state, nonce) =
            request.add_scopes(scopes.into_iter().map(Scope::new)).set_pkce_challenge(challenge).url();
        let mut all = locked(&self.sign_ins);
        all.retain(|_, it| it.began.elapsed() < TIME_TO_SIGN_IN);
        if all.len() >= MOST_SIGN_INS {
            return Err(Error::unfinished("too many people are signing in"));
        }
        all.insert(
            state.secret().clone(),
            SignIn { began: Instant::now(), verifier, nonce, page: page.to_owned() },
        );
        Ok((url.into(), state.into_secret()))
    }

    /// Returns the person, and the page for which they were bound. A state can be used once.
    pub async fn finish(&self, state: &str, code: &str, about: &About) -> Result<(Actor, String)> {
        let sign_in = locked(&self.sign_ins).remove(state).filter(|it| it.began.elapsed() < TIME_TO_SIGN_IN);
        let SignIn { verifier, nonce, page, .. } =
            sign_in.ok_or_else(|| Error::input("this sign-in has expired").hint("sign in again"))?;
        let (client, http) = (self.client(KEYS_LAST[1]).await?, |request| self.ask(request));
        let exchange = client.exchange_code(AuthorizationCode::new(code.into())).map_err(refused)?;
        let tokens = exchange.set_pkce_verifier(verifier).request_async(&http).await.map_err(refused)?;
        let token: Token =
            tokens.id_token().map(ToString::to_string).unwrap_or_default().parse().map_err(refused)?;
        let verified = token
            .into_claims(&client.id_token_verifier().set_allowed_algs(ALGORITHMS), &nonce)
            .map_err(refused)?;
        let mut claims = serde_json::to_value(&verified).map_err(refused)?;
        // Many issuers keep the groups out of the token.
        if let Ok(request) = client.user_info(tokens.access_token().clone(), Some(verified.subject().clone()))
            && self.groups_in(&claims).is_null()
        {
            let further: UserInfoClaims<Further, CoreGenderClaim> =
                request.request_async(&http).await.map_err(refused)?;
            claims = serde_json::to_value(further).map_err(refused)?;
        }
        Ok((self.actor(&claims, about), page))
    }

    /// `None` for a token that will not do.
    pub async fn bearer(&self, token: &str, about: &About) -> Result<Option<Actor>> {
        let Ok(token) = token.parse::<Token>() else { return Ok(None) };
        let mut verified = self.verify(&token, KEYS_LAST[0]).await?;
        if matches!(verified, Err(ClaimsVerificationError::SignatureVerification(_))) {
            verified = self.verify(&token, KEYS_LAST[1]).await?;
        }
        let claims = verified.ok().and_then(|it| serde_json::to_value(it).ok());
        let has_begun = |claims: &Value| {
            claims["nbf"].as_i64().is_none_or(|at| at <= Moment::now().millis() / 1000 + LEEWAY_SECONDS)
        };
        Ok(claims.filter(has_begun).map(|claims| self.actor(&claims, about)))
    }

    /// A token with a nonce is the ID token of a sign-in, and gives no access.
    async fn verify(
        &self,
        token: &Token,
        keys_last: Duration,
    ) -> Result<Result<Claims, ClaimsVerificationError>> {
        let metadata = self.metadata(keys_last).await?;
        let audience =
            ClientId::new(self.settings.audience.clone().unwrap_or(self.settings.client_id.clone()));
        let types =
            TOKEN_TYPES.into_iter().filter_map(|name| JsonWebTokenType::new(name.into()).normalize().ok());
        let verifier = CoreIdTokenVerifier::new_public_client(
            audience,
            metadata.issuer().clone(),
            metadata.jwks().clone(),
        );
        let verifier = verifier
            .set_allowed_algs(ALGORITHMS)
            .set_allowed_jose_types(types)
            .set_other_audience_verifier_fn(|_| true);
        Ok(token
            .claims(&verifier, |nonce: Option<&Nonce>| nonce.map_or(Ok(()), |_| Err("an ID token".into())))
            .cloned())
    }

    fn actor(&self, claims: &Value, about: &About) -> Actor {
        let listed = self.groups_in(claims);
        let groups = listed.as_array().into_iter().flatten().chain([listed]).filter_map(Value::as_str);
        let known_as =
            ["name", "preferred_username", "email", "sub"].iter().find_map(|name| claims[name].as_str());
        let person = Person {
            issuer: self.settings.issuer.get_ref().clone(),
            known_as: format!("{:.100}", known_as.unwrap_or_default()),
            groups: groups.filter(|it| about.names_group(it)).map(String::from).collect(),
        };
        Actor {
            name: claims["sub"].as_str().unwrap_or_default().into(),
            source: None,
            authenticated: true,
            person: Some(person),
        }
    }

    /// By the claim's whole name or else, as in `realm_access.roles`, by its path.
    fn groups_in<'a>(&self, claims: &'a Value) -> &'a Value {
        let name = self.settings.groups.as_deref().unwrap_or("groups");
        claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |claims, part| &claims[part]))
    }

    async fn client(&self, keys_last: Duration) -> Result<Client> {
        let (id, secret) = (
            ClientId::new(self.settings.client_id.clone()),
            std::env::var(SECRET_VARIABLE).ok().map(ClientSecret::new),
        );
        Ok(CoreClient::from_provider_metadata(self.metadata(keys_last).await?, id, secret)
            .set_redirect_uri(self.redirect.clone()))
    }

    async fn metadata(&self, lasts: Duration) -> Result<CoreProviderMetadata> {
        if let Some((known, _)) = locked(&self.metadata).as_ref().filter(|(_, at)| at.elapsed() < lasts) {
            return Ok(known.clone());
        }
        let url = IssuerUrl::new(self.settings.issuer.get_ref().clone()).map_err(Error::input)?;
        let found = CoreProviderMetadata::discover_async(url, &|request| self.ask(request)).await;
        let found = found.map_err(|cause| {
            Error::unfinished(format!("the sign-in service cannot be used: {}", with_its_causes(&cause)))
        })?;
        Ok(locked(&self.metadata).insert((found, Instant::now())).0.clone())
    }

    async fn ask(&self, request: HttpRequest) -> Result<HttpResponse> {
        let response =
            tokio::time::timeout(TIME_TO_ANSWER, self.network.answer(request.map(Into::into))).await;
        Ok(response.map_err(Error::unfinished)?.map_err(Error::unfinished)?.map(Into::into))
    }
}

fn refused(cause: impl StdError) -> Error {
    Error::input(format!("the sign-in failed: {}", with_its_causes(&cause)))
        .hint("sign in again, and tell your administrator if it persists")
}

fn with_its_causes(error: &dyn StdError) -> String {
    error.source().map_or(error.to_string(), |cause| format!("{error}: {}", with_its_causes(cause)))
}
