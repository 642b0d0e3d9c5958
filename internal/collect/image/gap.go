package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// reasonError is a failure in our own words.
type reasonError string

func (e reasonError) Error() string { return string(e) }

// gap never quotes a server or a credential helper: their messages can hold a signed URL or a password.
func gap(err error) string {
	if limit, ok := errors.AsType[limitError](err); ok {
		return limit.Error()
	}
	if reason, ok := errors.AsType[reasonError](err); ok {
		return reason.Error()
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return "the registry refuses access; log in with `docker login`, or for ECR check the right to pull"
		case http.StatusNotFound:
			return "the registry does not have it"
		case http.StatusTooManyRequests:
			return "the registry's rate limit is reached"
		}
		return fmt.Sprintf("the registry answered with status %d", answer.StatusCode)
	}
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "it was not read within --timeout"
	case isCertificate:
		return "the registry's certificate is not trusted"
	case isNetwork:
		return "the registry cannot be reached"
	case errors.Is(err, fs.ErrNotExist):
		return "a part of it is missing"
	}
	return "it is damaged, cut off, or not a container image"
}

func isNotFound(err error) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && answer.StatusCode == http.StatusNotFound
}
