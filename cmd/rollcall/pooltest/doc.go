// Package pooltest has only tests. They drive pools through the real server, and
// judge the results by what is in a simulated vCenter.
package pooltest
