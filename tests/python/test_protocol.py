"""Parts of Spark Connect 4.3 that Tenon does not implement are refused, not ignored."""

import pytest
from pyspark import errors
from pyspark.sql.connect import proto


def execute_plan(spark, plan):
    request = spark.client._execute_plan_request_with_metadata()
    request.plan.CopyFrom(plan)
    spark.client._execute_and_fetch(request, {})


def create_projection(expression):
    return {"root": {"project": {"input": ONE_ROW, "expressions": [expression]}}}


ONE_ROW = {"range": {"end": 1, "step": 1}}
PLANS = {
    "relation_changes": {"root": {"relation_changes": {}}},
    "source_name": {"root": {"read": {"data_source": {"format": "csv", "source_name": "a"}}}},
    "nanosecond_literal": create_projection({"literal": {"timestamp_ntz_nanos": {}}}),
    "nanosecond_type": create_projection({"literal": {"null": {"timestamp_ltz_nanos": {}}}}),
}


@pytest.mark.parametrize("name", PLANS)
def test_an_unsupported_message_or_field_is_refused(spark, name):
    with pytest.raises(errors.UnsupportedOperationException):
        execute_plan(spark, proto.Plan(**PLANS[name]))


def test_get_status_reports_how_operations_ended(spark):
    def get_states(operation_ids=None):
        statuses = spark.client._get_operation_statuses(operation_ids).operation_statuses
        return sorted(proto.GetStatusResponse.OperationStatus.OperationState.Name(status.state) for status in statuses)

    spark.range(1).collect()
    with pytest.raises(errors.AnalysisException):
        spark.range(1).select("missing").collect()
    assert get_states() == ["OPERATION_STATE_FAILED", "OPERATION_STATE_SUCCEEDED"]
    assert get_states(["missing"]) == ["OPERATION_STATE_UNKNOWN"]
