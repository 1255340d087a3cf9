package registry

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/palyra/palyra/pkg/safety/effect"
)

// Layout is where a workspace's package managers keep things.
type Layout struct {
	// Config is a folder that commands can read, and Cache one that they can write.
	Config, Cache string
	// Authority is the proxy's certificate, in PEM form.
	Authority []byte
	// Tied reports whether commands get a stand-in in the variable of this name.
	Tied func(name string) bool
}

// Setup is what points programs at the proxy, the user's mirrors and the workspace's own caches.
type Setup struct {
	// Env holds variables, as NAME=value.
	Env []string
	// Config and Cache are the files to put in those folders of the Layout, by relative path.
	Config, Cache map[string][]byte
	// Links are the symlinks to put in Cache where nothing is, with their targets.
	Links map[string]string
}

// bundleVariables each name a file with all the authorities that some program trusts.
const bundleVariables = `SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO
	AWS_CA_BUNDLE DENO_CERT`

// noTelemetry keeps build tools from reporting to their makers, whose hosts would each be a question to the user.
const noTelemetry = `DO_NOT_TRACK=1 ASTRO_TELEMETRY_DISABLED=1 CHECKPOINT_DISABLE=1 DOTNET_CLI_TELEMETRY_OPTOUT=1
	GATSBY_TELEMETRY_DISABLED=1 NEXT_TELEMETRY_DISABLED=1 NG_CLI_ANALYTICS=false NUXT_TELEMETRY_DISABLED=1 SCARF_ANALYTICS=false
	STORYBOOK_DISABLE_TELEMETRY=1 TURBO_TELEMETRY_DISABLED=1 WRANGLER_SEND_METRICS=false YARN_ENABLE_TELEMETRY=0`

// pyenvHook keeps pyenv from rewriting its shims after pip has run. They are read-only, so a good install would exit with 1.
const pyenvHook = "pyenv-rehash() { :; }\nexport -f pyenv-rehash\n"

// Setup returns the set-up for a workspace.
func (s *Settings) Setup(from Source, at Layout) Setup {
	bundle := slices.Concat(at.Authority, systemRoots(from))
	ofNode := certificates(from.Getenv("NODE_EXTRA_CA_CERTS"))
	uv, _ := toml.Marshal(s.uv) // strings cannot fail
	cargo, _ := toml.Marshal(s.cargo)
	setup := Setup{
		Env: strings.Fields(noTelemetry),
		Config: map[string][]byte{
			"bundle.pem":             bundle,
			"node.pem":               slices.Concat(at.Authority, ofNode),
			"npm.pem":                slices.Concat(bundle, ofNode),
			"java.jks":               javaTrustStore(bundle),
			"npmrc":                  s.npmrc(at),
			"hatch.toml":             nil,
			"uv/uv.toml":             uv,
			"pyenv/exec/shims.bash":  []byte(pyenvHook),
			"maven/.m2/settings.xml": s.mavenSettings(filepath.Join(at.Cache, "maven", "repository")),
		},
		Cache: map[string][]byte{"cargo/config.toml": cargo},
		Links: s.installed(from),
	}
	if defaults := from.file(usersCorepack + "/lastKnownGood.json"); defaults != "" {
		setup.Cache["corepack/lastKnownGood.json"] = []byte(defaults)
	}
	set := func(name, value string) {
		if value != "" {
			setup.Env = append(setup.Env, name+"="+value)
		}
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"} {
		set(name, "http://"+effect.ProxyAddress)
	}
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		set(name, "localhost,127.0.0.1,::1")
	}
	for name := range strings.FieldsSeq(bundleVariables) {
		set(name, filepath.Join(at.Config, "bundle.pem"))
	}
	// NODE_USE_ENV_PROXY is left unset: with it, Node 22 prints a warning at every start.
	set("NODE_EXTRA_CA_CERTS", filepath.Join(at.Config, "node.pem"))
	set("npm_config_userconfig", filepath.Join(at.Config, "npmrc"))
	// With none named, corepack gets Yarn from a host that is no registry.
	set("COREPACK_NPM_REGISTRY", cmp.Or(s.corepack, "https://registry.npmjs.org"))
	set("HATCH_CONFIG", filepath.Join(at.Config, "hatch.toml"))
	set("PIP_INDEX_URL", s.pip.Main)
	set("PIP_EXTRA_INDEX_URL", strings.Join(s.pip.Extra, " "))
	set("PIP_DISABLE_PIP_VERSION_CHECK", "1")
	set("UV_LINK_MODE", "copy") // no link leads from the cache to the workspace, and uv would warn of that at each install
	set("PYENV_HOOK_PATH", filepath.Join(at.Config, "pyenv"))
	set("XDG_CONFIG_DIRS", at.Config+":/etc/xdg") // for uv, below a project's own settings
	set("GOPROXY", "http://"+effect.ProxyAddress+goCachePath+","+s.goProxy)
	set("GONOPROXY", "none") // ServeGoCache keeps private modules from the public proxy
	for _, f := range folders {
		set(f.variable, filepath.Join(at.Cache, f.name))
	}
	if !strings.ContainsAny(at.Config, " \t") { // Maven's script would split the path
		set("MAVEN_OPTS", fmt.Sprintf("-Duser.home=%[1]s/maven -Djavax.net.ssl.trustStore=%[1]s/java.jks", at.Config))
	}
	return setup
}

// npmrc names the proxy and its authority again, since those in the machine's own npmrc would win over the variables.
func (s *Settings) npmrc(at Layout) []byte {
	text := fmt.Appendf(nil, "cafile=%q\nproxy=http://%[2]s\nhttps-proxy=http://%[2]s\n", filepath.Join(at.Config, "npm.pem"), effect.ProxyAddress)
	for _, key := range slices.Sorted(maps.Keys(s.npm)) {
		text = fmt.Appendf(text, "%s=%s\n", key, s.npm[key])
	}
	for _, key := range slices.Sorted(maps.Keys(s.npmTokens)) {
		if at.Tied(s.npmTokens[key]) {
			text = fmt.Appendf(text, "%s=${%s}\n", key, s.npmTokens[key])
		}
	}
	return text
}

func (s *Settings) mavenSettings(repository string) []byte {
	type proxy struct {
		ID       string `xml:"id"`
		Protocol string `xml:"protocol"`
		Host     string `xml:"host"`
		Port     string `xml:"port"`
	}
	host, port, _ := net.SplitHostPort(effect.ProxyAddress)
	text, _ := xml.Marshal(struct { // strings cannot fail
		XMLName    xml.Name      `xml:"settings"`
		Repository string        `xml:"localRepository"`
		Proxies    []proxy       `xml:"proxies>proxy"`
		Mirrors    []mavenMirror `xml:"mirrors>mirror"`
	}{Repository: repository, Mirrors: s.maven, Proxies: []proxy{{"http", "http", host, port}, {"https", "https", host, port}}})
	return text
}

// systemBundles are where Linux distributions keep the authorities that they trust.
const systemBundles = `/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem`

// systemRoots returns the authorities that the system and the user trust, in PEM form.
func systemRoots(from Source) []byte {
	own := from.Getenv("SSL_CERT_FILE")
	for path := range strings.FieldsSeq(systemBundles) {
		if _, err := os.Stat(path); err == nil && path != own {
			return slices.Concat(certificates(own), certificates(path))
		}
	}
	return certificates(own)
}
