// Package github signs in to GitHub and offers the few calls that agentfix makes.
//
// It promises that:
//   - an App's token opens one repository only, is renewed before it expires and once after a 401,
//     goes to the configured API alone, and never appears in an error;
//   - every request has a time limit, and a cached answer is used only after GitHub has confirmed it;
//   - a read is tried again after a transient fault, but a write only when GitHub refused it outright,
//     so after a transient error the caller must look for the write before repeating it;
//   - lists are complete, whatever their number of pages;
//   - every refusal and network fault is an [*Error] that carries GitHub's own words.
package github
