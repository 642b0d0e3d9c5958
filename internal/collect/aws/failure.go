package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/smithy-go"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// Failure is a call that did not succeed, in words for a report.
type Failure struct {
	// Action is the IAM action, such as "iam:GetRole".
	Action string
	// Code and Message are AWS's, if it answered.
	Code, Message string
	why           string
	// TimedOut is whether the run's time, or the server's to answer, ran out.
	TimedOut bool
	// Total is whether no call can succeed: the credentials or the endpoint do not work.
	Total bool
}

// NewFailure is a reason for not making a call at all.
func NewFailure(why string) *Failure { return &Failure{why: why} }

func (f *Failure) Error() string { return f.why }

// NotFound reports whether AWS says that the thing does not exist.
func (f *Failure) NotFound() bool {
	return f != nil && slices.Contains([]string{"NoSuchEntity", "NoSuchEntityException", "ResourceNotFoundException", "NoSuchResourceException"}, f.Code)
}

// Denied reports whether the caller lacks the permission.
func (f *Failure) Denied() bool {
	return f != nil && (strings.HasPrefix(f.Code, "AccessDenied") || f.Code == "UnauthorizedOperation")
}

// Gap returns the record of a read, which is complete if f is nil.
func (f *Failure) Gap(record facts.Coverage) facts.Coverage {
	if f != nil {
		record.Gap, record.Origin = f.why, facts.Origin{Call: f.Action}
		record.Failed, record.Essential = !f.Denied(), f.TimedOut || f.Total
	}
	return record
}

var refusedCredentials = []string{"InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch", "InvalidSignatureException"}

func failure(ctx context.Context, action string, err error) *Failure {
	f := &Failure{Action: action}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		f.Code, f.Message = api.ErrorCode(), api.ErrorMessage()
	}
	said := firstLine(f.Message)
	switch {
	case ctx.Err() != nil:
		f.why, f.TimedOut = action+" did not finish within --timeout", true
	case f.Denied():
		f.why = denial(action, said)
	case f.Code == "RequestExpired", strings.HasPrefix(said, "Signature expired"), strings.HasPrefix(said, "Signature not yet current"):
		f.why, f.Total = "AWS refuses the time in the request's signature; check this machine's clock", true
	case strings.HasPrefix(f.Code, "ExpiredToken"):
		f.why, f.Total = "the AWS credentials have expired; log in again", true
	case slices.Contains(refusedCredentials, f.Code):
		f.why, f.Total = fmt.Sprintf("AWS does not accept the credentials (%s: %s); check --profile and --region", f.Code, said), true
	case f.Code != "":
		f.why = strings.TrimSuffix(fmt.Sprintf("%s failed with %s: %s", action, f.Code, said), ": ")
	case errors.Is(err, context.DeadlineExceeded):
		f.why, f.TimedOut = action+" got no answer", true
	default:
		f.why = fmt.Sprintf("%s failed: %v", action, rootCause(err))
	}
	return f
}

// denial gives AWS's reason without the caller and the resource, so that the
// denials of one action share a line of the report.
func denial(action, said string) string {
	for _, opening := range []string{"with an explicit deny", "because no "} {
		if at := strings.Index(said, opening); at >= 0 && !strings.Contains(said, "because no identity-based policy") {
			return action + " is denied " + said[at:]
		}
	}
	return "the permission " + action + " is missing"
}

// credentialsFailure words an error from the SDK's chain of providers.
func credentialsFailure(ctx context.Context, err error) *Failure {
	f := &Failure{Total: true}
	api, answered := errors.AsType[smithy.APIError](err)
	operation, _ := errors.AsType[*smithy.OperationError](err)
	service := ""
	if operation != nil {
		service = operation.Service()
	}
	switch {
	case ctx.Err() != nil:
		f.why, f.TimedOut = "the AWS credentials could not be had within --timeout", true
	case answered && service == "STS" && strings.HasPrefix(api.ErrorCode(), "AccessDenied"):
		f.why = "STS refuses the role: " + firstLine(api.ErrorMessage())
	case answered && service == "STS":
		f.why = failure(ctx, "sts:"+operation.Operation(), err).why
	case service == "ec2imds":
		f.why = "no AWS credentials were found; log in, or choose a profile with --profile"
	// A session that was never started has no error type of its own.
	case strings.HasPrefix(service, "SSO"), errors.As(err, new(*ssocreds.InvalidTokenError)), strings.Contains(err.Error(), "cached SSO token"):
		f.why = "the AWS SSO session is missing or has expired; run aws sso login"
	default:
		f.why = fmt.Sprintf("the AWS credentials could not be had (%s); log in again", firstLine(rootCause(err).Error()))
	}
	return f
}

func rootCause(err error) error {
	for next := errors.Unwrap(err); next != nil; next = errors.Unwrap(err) {
		err = next
	}
	return err
}

// firstLine drops what may hold keys: the request that AWS repeats below a
// signature error, and the JSON that a credential process printed.
func firstLine(text string) string {
	text, _, _ = strings.Cut(text, "\n")
	text, _, _ = strings.Cut(text, "{")
	return secret.Redact(strings.TrimSpace(text))
}
