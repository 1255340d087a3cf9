// Package docs embeds the manual, for `palyra docs`.
package docs

import "embed"

// Pages holds each page as TOPIC.md.
//
//go:embed *.md
var Pages embed.FS
