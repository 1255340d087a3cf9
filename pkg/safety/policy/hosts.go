package policy

import (
	"net/url"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// RuleNewHost is the rule behind the question about a URL that the model made up.
const RuleNewHost = "builtin:new-host"

// reference lists the documentation and registries that may be asked for any page. Only their operators see
// the requests. So it has no site that shows authors their visitors or download counts, as GitHub and Read the
// Docs do, and none that fetches what it is asked for, as Go's module proxy does.
const reference = `crates.io/crates/ developer.android.com/ developer.apple.com/documentation/ developer.mozilla.org/
	doc.rust-lang.org/ docs.djangoproject.com/ docs.docker.com/ docs.github.com/ docs.npmjs.com/ docs.oracle.com/
	docs.python.org/ docs.rs/ docs.ruby-lang.org/ en.cppreference.com/ git-scm.com/docs/ go.dev/blog/ go.dev/doc/
	go.dev/ref/ kotlinlang.org/ kubernetes.io/docs/ learn.microsoft.com/ man7.org/ nodejs.org/api/ nodejs.org/docs/
	npmjs.com/package/ peps.python.org/ php.net/manual/ pkg.go.dev/ postgresql.org/docs/ pypi.org/project/
	pypi.org/pypi/ react.dev/ registry.npmjs.org/ rfc-editor.org/ sqlite.org/ typescriptlang.org/`

// isReference reports whether a URL is a page of a site in reference.
func isReference(raw string) bool {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "https" || u.User != nil {
		return false
	}
	// A URL inside another may be where a redirect leads, and a package's tarball is counted in public.
	query, err := url.QueryUnescape(u.RawQuery)
	rest := u.Path + "?" + query
	if err != nil || strings.ContainsAny(rest, `%\`) || strings.Contains(rest, "//") || strings.Contains(u.Path, "/..") ||
		strings.HasSuffix(u.Path, ".tgz") {
		return false
	}
	page := strings.TrimPrefix(u.Host, "www.") + u.Path + "/"
	return slices.ContainsFunc(strings.Fields(reference), func(site string) bool { return strings.HasPrefix(page, site) })
}

func (j *judge) host(h effect.Host) Part {
	p, access := Part{Kind: "host", Text: h.Name}, Read
	if h.Sends {
		access = Send
	}
	covers := func(r Rule) bool {
		return r.coversHost(h.Name) && r.coversAccess(access) && r.coversFlag(r.Private, h.Private)
	}
	if j.restrict(&p, covers) {
		return p
	}
	grant := &Rule{Host: h.Name, Access: access, Private: h.Private}
	if h.Browses && h.Private { // one grant covers the site
		grant.Access = Send
	}
	switch {
	case h.Own && j.mode == Auto:
		return p.allow("builtin:own-app", "a sandboxed job of this session serves it")
	case h.Pays:
		return p.ask(High, "builtin:payment", h.Does+" on "+h.Name+" may make a payment", nil)
	case h.Sends && h.Browses && !h.Private:
		p = p.ask(Medium, "builtin:send", h.Does+" on "+h.Name+" sends data to that site, and a grant covers all of it", grant)
	case h.Private:
		p = p.ask(High, "builtin:private-host", h.Name+" is on this machine or a private network", grant)
	case h.Sends:
		p = p.ask(Medium, "builtin:send", "it sends data to "+h.Name, grant)
	case j.mode != Auto:
		p = p.ask(Low, ruleModeAsk, "it fetches a page from "+h.Name+j.whyAsk(), grant)
	case h.Chosen:
		return p.allow("builtin:search", "it asks the search engine that you set up")
	case isReference(h.URL):
		return p.allow("builtin:fetch", "it reads public documentation")
	default:
		p = p.ask(Medium, RuleNewHost, "neither you nor a page gave this URL, and a URL can carry data out. "+
			"A yes lets this session fetch from "+h.Name, grant)
	}
	p = j.excuse(p, h.Sends, h.Sends && !h.Browses, func(r Rule) bool { return covers(r) || !h.Private && j.toolRule(r) })
	if p.Rule == RuleNewHost && j.Given != nil && j.Given(h) {
		return p.allow("builtin:fetch", "the URL was given word for word, or its host was allowed in this session")
	}
	return p
}
