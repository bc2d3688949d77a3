// Package bisect finds the commit that brought a fault, the one that ended it, and the test that pollutes
// another. It runs nothing itself: it asks a Project for one run at a time.
//
// Blaming the wrong commit costs more trust than naming none, and one run proves little of a fault that
// comes and goes. So the search keeps a probability for each commit, and one for "no commit at all"
// (belief.go). It runs the commit that should tell most, and names one only at 99%, after a check against
// its parents (decide.go). A commit that cannot be judged is never taken for good or bad.
package bisect
