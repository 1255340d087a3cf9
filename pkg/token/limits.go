package token

const (
	// MaxPrincipalBytes is the length of the longest name of a principal.
	MaxPrincipalBytes = 64
	// MaxLabelBytes is the length of the longest label of a token.
	MaxLabelBytes = 200
)
