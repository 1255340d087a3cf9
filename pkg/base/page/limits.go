package page

const (
	// DefaultSize is the number of items in a page of a list, unless the request says.
	DefaultSize = 50
	// MaxSize is the most items in one page. A request for more gets this many, and a token.
	MaxSize = 1000
)
