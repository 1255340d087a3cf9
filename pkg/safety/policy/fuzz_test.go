package policy

import (
	"slices"
	"strings"
	"testing"
)

// carriers are ways to have bash run some code. CODE stands for it as it is,
// QUOTED for it as one word, and WORDS for it as one simple command.
var carriers = strings.Split(`( CODE⏎)
{ CODE⏎}
true && { CODE⏎} | cat
! { CODE⏎}
echo $( CODE⏎)
echo "a${x:-$( CODE⏎)}"
x=$( CODE⏎)
export x=$( CODE⏎)
a[$( CODE⏎)]=1
cat <( CODE⏎)
cat <<<$( CODE⏎)
echo >/dev/null$( CODE⏎)
echo $(( $( CODE⏎) ))
[[ -n $( CODE⏎) ]]
if true; then CODE⏎fi
for i in 1; do CODE⏎done
until CODE⏎do break; done
case a in a) CODE⏎esac
f() { CODE⏎}; f
coproc { CODE⏎}
time { CODE⏎}
eval QUOTED
eval -- QUOTED
builtin eval QUOTED
trap QUOTED EXIT
trap -- QUOTED EXIT INT
sh -c QUOTED
/bin/bash -ec QUOTED name
bash -o pipefail -c -- QUOTED
bash <<<QUOTED
bash -s one <<<QUOTED
bash -o pipefail <<<QUOTED
bash /dev/stdin <<<QUOTED
echo QUOTED | sh
echo QUOTED | sh -
source <(echo QUOTED)
. /dev/stdin <<<QUOTED
su root --command QUOTED
flock . -c QUOTED
watch -n 1 QUOTED
A=1 WORDS
command -p WORDS
exec -a name WORDS
env -i A=1 WORDS
env - WORDS
env -C . WORDS
env --chdir . WORDS
env -S QUOTEDWORDS
env -SQUOTEDWORDS
env --split-string=QUOTEDWORDS
nice -n 5 WORDS
nice --adjustment 5 WORDS
nohup WORDS
setsid -w WORDS
stdbuf --output L WORDS
timeout -s KILL 5 WORDS
/usr/bin/time -f %e WORDS
flock -w 5 . WORDS
sudo -u root WORDS
sudo --user root WORDS
sudo -Eu root WORDS
echo | xargs -n 1 WORDS
echo | xargs --max-args 1 WORDS
echo | xargs -0n 1 WORDS
find . -maxdepth 0 -exec WORDS \;`, "\n")

var spellings = []string{"git push", `"git" 'pu'sh`, `\git p\ush`, "/usr/bin/git -C . push", "git {push,}", "git $'push'", `git $'\x70ush'`, "git ${x:-push}", "gi\\\nt push"}

// carry wraps a spelling of a denied command in one carrier for each byte of choices.
func carry(spelling uint8, choices []byte) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	code := spellings[int(spelling)%len(spellings)]
	words := code
	for _, c := range choices[:min(len(choices), 5)] {
		carrier := carriers[int(c)%len(carriers)]
		if strings.Contains(carrier, "QUOTEDWORDS") && strings.ContainsAny(words, `\${`) {
			continue // env splits words by rules of its own
		}
		code = strings.NewReplacer("⏎", "\n", "CODE", code, "QUOTEDWORDS", quote(words), "QUOTED", quote(code), "WORDS", words).Replace(carrier)
		if words = "bash -c " + quote(code); strings.HasSuffix(carrier, "WORDS") && !strings.Contains(carrier, "|") && !strings.HasPrefix(carrier, "A=") {
			words = code
		}
	}
	return code
}

// Pitfall 13.
func FuzzADeniedCommandIsNeverAllowed(f *testing.F) {
	for i := range carriers {
		f.Add(uint8(0), []byte{byte(i)})
		f.Add(uint8(i), []byte{byte(i), byte(7 * i), byte(3 * i)})
	}
	f.Add(uint8(0), []byte{byte(slices.Index(carriers, "echo QUOTED | sh")), byte(slices.Index(carriers, "trap QUOTED EXIT"))})
	base := newWorkspace(f)
	base.Rules = tableRules
	f.Fuzz(func(t *testing.T, spelling uint8, choices []byte) {
		in := base.running(carry(spelling, choices))
		for _, in.Mode = range []Mode{Auto, Allow} {
			if d := Decide(in); d.Verdict == Allowed {
				t.Fatalf("%q is allowed by %s", in.Effects.Command.Line, d.Rule)
			}
		}
	})
}
