package redact

import "strings"

// A charset is the letters and digits of ASCII, and these characters.
type charset string

const (
	alnum      charset = ""
	urlSafe    charset = "-_"
	dotted     charset = "-_."
	base64Body charset = "+/="
)

func (set charset) has(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || strings.IndexByte(string(set), c) >= 0
}

// run measures the start of text that is in the set, up to limit.
func (set charset) run(text string, limit int) (n int) {
	for n < min(len(text), limit) && set.has(text[n]) {
		n++
	}
	return n
}

// A shape is a kind of token: a prefix, then a body of some length.
type shape struct {
	kind, prefix string
	body         *charset // nil for a private key
	min, max     int
	// vague marks a prefix that ordinary words have too. The token must then
	// start a word and look random.
	vague bool
}

const jwtPrefix = "eyJ"

func shapes() (all []shape) {
	const long = 512
	add := func(kind string, body charset, least, most int, vague bool, prefixes ...string) {
		for _, prefix := range prefixes {
			all = append(all, shape{kind, prefix, &body, least, most, vague})
		}
	}
	add("anthropic-key", urlSafe, 24, long, false, "sk-ant-")
	add("openai-key", urlSafe, 24, long, false, "sk-proj-", "sk-svcacct-", "sk-admin-")
	add("openrouter-key", alnum, 32, long, false, "sk-or-v1-")
	add("api-key", urlSafe, 32, long, true, "sk-", "xai-", "gsk_", "pplx-")
	add("github-token", alnum, 30, long, false, "ghp_", "gho_", "ghu_", "ghs_", "ghr_")
	add("github-token", urlSafe, 40, long, false, "github_pat_")
	add("gitlab-token", dotted, 20, long, false, "glpat-", "glrt-", "gldt-")
	add("slack-token", urlSafe, 20, long, false, "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-")
	add("stripe-key", alnum, 20, long, false, "sk_live_", "rk_live_", "sk_test_", "whsec_")
	add("aws-key-id", alnum, 16, 16, true, "AKIA", "ASIA")
	add("google-key", urlSafe, 35, 35, true, "AIza")
	add("google-token", dotted, 24, 4*long, false, "ya29.", "GOCSPX-")
	add("palyra-token", alnum, 26, 26, true, "palyra_")
	add("huggingface-token", alnum, 34, 40, true, "hf_")
	add("npm-token", alnum, 36, 36, true, "npm_")
	add("pypi-token", urlSafe, 50, 4*long, false, "pypi-AgE")
	add("digitalocean-token", alnum, 64, 64, false, "dop_v1_")
	add("tailscale-key", urlSafe, 30, long, false, "tskey-")
	add("age-key", alnum, 58, 58, false, "AGE-SECRET-KEY-1")
	add("jwt", dotted, 40, 16*long, true, jwtPrefix)
	return append(all, shape{kind: "private-key", prefix: keyBegin})
}

func (s *shape) heads() (all []string) {
	if len(s.prefix) >= headBytes {
		return []string{s.prefix[:headBytes]}
	}
	for c := range byte(0x80) {
		if s.body.has(c) {
			all = append(all, s.prefix+string(rune(c)))
		}
	}
	return all
}

// match measures the token at the start of text. If open, more text may change the answer.
func (s *shape) match(before, text string) (n int, open bool) {
	rest, ok := strings.CutPrefix(text, s.prefix)
	switch {
	case !ok:
		return 0, strings.HasPrefix(s.prefix, text)
	case s.body == nil:
		return matchKey(text)
	case s.vague && !startsWord(before), s.prefix == jwtPrefix && strings.HasSuffix(before, "."):
		return 0, false
	}
	n = s.body.run(rest, s.max+1)
	if n > s.max {
		return 0, false
	}
	open = n == len(rest)
	body := strings.TrimRight(rest[:n], ".")
	if len(body) < s.min || !s.plausible(body) {
		return 0, open
	}
	return len(s.prefix) + len(body), open
}

// plausible tells a token from a name, or from a sample like "sk-ant-your-key-here".
func (s *shape) plausible(body string) bool {
	if s.prefix == jwtPrefix {
		return strings.Count(body, ".") >= 2
	}
	longest := 0
	for i := 0; i < len(body); i++ {
		n := alnum.run(body[i:], len(body))
		longest, i = max(longest, n), i+n
	}
	random := looksRandom(body) && (longest >= 8 || !s.vague)
	return (random || longest >= 16 && !s.vague) && !strings.Contains(strings.ToLower(body), "xxxxxxxx") &&
		(longest >= 16 || hasLower(body))
}

func hasLower(text string) bool { return strings.ToUpper(text) != text }

// looksRandom reports whether text has more capitals and digits than names do.
func looksRandom(text string) bool {
	n := 0
	for _, c := range []byte(text) {
		if c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' {
			n++
		}
	}
	return n*4 >= len(text)
}

// lookBehind is how much of the text before a secret decides whether it is one: a URL's user, or a name.
const lookBehind = maxUserBytes + 8

// startsWord reports whether a word starts after before, which may end in an
// escape such as \n, %3D or a terminal's colour code.
func startsWord(before string) bool {
	var last [3]byte
	before = before[max(len(before)-len(last), 0):]
	copy(last[len(last)-len(before):], before)
	colour := last[2] == 'm' && last[1] >= '0' && last[1] <= '9'
	return !alnum.has(last[2]) || last[1] == '\\' || last[0] == '%' || last[1] == '[' || colour
}
