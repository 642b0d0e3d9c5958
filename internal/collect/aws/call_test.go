package aws

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestAPendingNameIsNeverSent(t *testing.T) {
	send := func(context.Context, *iam.GetRoleInput, ...func(*iam.Options)) (*iam.GetRoleOutput, error) {
		t.Error("the request was sent")
		return &iam.GetRoleOutput{}, nil
	}
	request := &iam.GetRoleInput{RoleName: new("api-" + facts.Pending("aws_iam_role.api"))}
	if _, failed := call(t.Context(), &service{prefix: "iam"}, "GetRole", send, request); failed == nil {
		t.Error("the call did not fail")
	}
}
