package consoletest

// Delay holds back the daemon's answers to an RPC, as a slow network does, until the page is loaded again.
// Each call of the result waits for an answer, and lets that one through.
func (p *Page) Delay(rpc string) (deliver func()) {
	p.tb.Helper()
	held := "window[" + quoted("held"+rpc) + "]"
	p.Eval(`((fetch, held) => {
		window.fetch = async (url, init) => {
			const answer = await fetch(url, init);
			if (url.endsWith(` + quoted("/"+rpc) + `)) await new Promise((deliver) => held.push(deliver));
			return answer;
		};
	})(window.fetch, ` + held + ` = [])`)
	return func() {
		p.tb.Helper()
		p.await("an answer to "+rpc, held+".length && ("+held+".shift()(), true)")
	}
}
