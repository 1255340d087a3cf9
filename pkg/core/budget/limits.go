package budget

// AskAtUSD is how many dollars a run and its sub-tasks may spend, where no budget is set, before a person is
// asked whether to go on. A hosted model of unknown price counts at $5 and $25 for a million tokens in and out.
const AskAtUSD = 20
