package model

import (
	"cmp"
	"context"
	"time"
)

// Credentials is the store of saved keys and logins. Its methods are called concurrently.
type Credentials interface {
	// Candidates returns a provider's credentials that are fit for use, best
	// first, narrowed to the auth profiles in names if there are any. It is
	// called before every model call, so that it can refresh a token. Having
	// none is not an error.
	Candidates(ctx context.Context, provider string, names []string) ([]Credential, error)
	// Report says how a call went. Failures that are no fault of the
	// credential, such as a malformed request or an outage, are not reported.
	Report(id string, outcome Outcome)
}

// Credential opens a provider's API with one of APIKey and BearerToken.
type Credential struct {
	ID          string
	APIKey      string
	BearerToken string
}

func (c Credential) secret() string { return cmp.Or(c.BearerToken, c.APIKey) }

// OutcomeKind is a provider's verdict on a credential.
type OutcomeKind int

// The kinds of Outcome.
const (
	CredentialWorked OutcomeKind = iota
	CredentialRateLimited
	CredentialQuotaSpent
	CredentialRejected
)

// Outcome is the result of using a credential.
type Outcome struct {
	Kind OutcomeKind
	// Wait is how long a rate-limited credential should rest, or zero if the provider did not say.
	Wait time.Duration
}
