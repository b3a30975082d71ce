#pragma once

#include "tenon/column.hpp"
#include "tenon/dataframe.hpp"
#include "tenon/dataset.hpp"
#include "tenon/error.hpp"
#include "tenon/functions.hpp"
#include "tenon/na.hpp"
#include "tenon/readwriter.hpp"
#include "tenon/session.hpp"
#include "tenon/types.hpp"
#include "tenon/udf.hpp"
#include "tenon/value.hpp"
#include "tenon/window.hpp"
