// Package e2e tests the whole program: on files, on a real API server, on moto
// and on the stand-in for AWS.
package e2e
